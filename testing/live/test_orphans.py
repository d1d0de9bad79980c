"""A node's helper processes end with it."""

from support import processes_under
from support.live import wait_until_equal


def test_killed_nodes_leave_no_process_behind(lab, tmp_path):
    live = lab("broker", 1, 1, script=f'redef Muster::access_logs += {{ "{tmp_path}/*.web" }};')
    assert len(processes_under(live.cluster.directory)) > len(live.cluster.nodes)
    live.kill(*live.cluster.nodes)
    wait_until_equal(lambda: processes_under(live.cluster.directory), {}, 15)
