"""Another detector's counter is exact while nodes die, and through a deploy."""

import time

from support.counters import KNOCKS, THRESHOLD, at_threshold, knocks

SOURCES = 1000


def test_a_proxy_dies_a_worker_dies_and_the_cluster_is_deployed(lab, backend, tmp_path):
    live = lab(backend, workers=4, script=KNOCKS + f'redef Muster::state_dir = "{tmp_path}/state";')
    names = list(live.cluster.nodes)

    def send(*steps):
        live.send_and_settle(knocks(SOURCES, steps), rate=5000)

    def restart(name):
        live.start(name)
        live.cluster.wait_until_connected()

    send(0)
    live.kill("proxy-1")
    live.send(knocks(SOURCES, [1]), rate=5000)
    # For so long nobody has these counts but the workers.
    time.sleep(2)
    restart("proxy-1")
    send(2)
    live.kill("worker-1")
    restart("worker-1")
    send(3)
    for role in ("worker", "proxy", "manager", "logger"):
        for name in names:
            if name.startswith(role):
                live.stop(name)
    for name in names:
        live.start(name)
    live.cluster.wait_until_connected()
    assert not live.logs.alarms
    send(*range(4, THRESHOLD))
    live.wait_for_alarms(SOURCES // 2)
    logs = live.finish()
    assert sorted(alarm["src"] for alarm in logs.alarms) == at_threshold(SOURCES)
    assert {row["probes"] for row in logs.incidents} == {str(2 * THRESHOLD)}
