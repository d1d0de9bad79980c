"""A node's helper processes end with it."""

from contextlib import suppress
from pathlib import Path

from support.live import wait_until_equal


def commands_in(directory):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(directory):
                found.append((process / "cmdline").read_text())
    return found


def test_killed_nodes_leave_no_process_behind(lab, tmp_path):
    live = lab("broker", 1, 1, script=f'redef Muster::access_logs += {{ "{tmp_path}/*.web" }};')
    assert len(commands_in(live.cluster.directory)) > len(live.cluster.nodes)
    live.kill(*live.cluster.nodes)
    wait_until_equal(lambda: commands_in(live.cluster.directory), [], 15)
