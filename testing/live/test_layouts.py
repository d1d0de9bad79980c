"""Layouts that lack a role, as zeek.conf and the supervisor allow."""

import pytest

from support import SCRIPTS, TRACES, sizes
from support.live import wait_until_equal
from support.traffic import REMOTE, SERVER, port_scans, remote
from zeek_muster.cluster.layout import MANAGER, layout_script, standard_nodes
from zeek_muster.cluster.process import Child

NOTES = ["Port_Scan"] * 3 + ["Sensitive_URL"]


def send_scans_and_requests(live):
    trace = port_scans(3, range(1, 31))
    trace.fetch(0, REMOTE, SERVER, [b"/.env"] * 10)
    live.send(trace)
    wait_until_equal(lambda: (live.logs.notes, len(live.logs.ids)), (NOTES, 13))


def assert_counted(logs):
    counts = {row["src"]: (row["alarms"], row["probes"]) for row in logs.closed}
    assert counts == {REMOTE: ("10", "0"), **{remote(n): ("1", "30") for n in range(3)}}
    assert logs.notes == NOTES
    assert len(logs.ids) == logs.ledger("delivered") == 13
    assert not logs.complaints


@pytest.mark.parametrize("backend", sizes("broker", "zeromq"))
def test_with_no_proxy_the_manager_finds_scans(lab, backend):
    live = lab(backend, proxies=0)
    send_scans_and_requests(live)
    logs = live.finish()
    assert_counted(logs)
    assert {alarm["node"] for alarm in logs.alarms if alarm["src"] != REMOTE} == {"manager"}


@pytest.mark.parametrize("loggers", sizes(1, 2))
def test_with_no_manager_the_first_logger_does_its_job(lab, zeek, tmp_path, loggers):
    """Zeek's ZeroMQ backend cannot run without a manager, and nor can the harness's watcher."""
    everyone = [node.name for node in standard_nodes(1, 1, loggers)]
    script = "hook Notice::policy(n: Notice::Info) { n$peer_descr = Cluster::node; }"
    live = lab("broker", workers=1, proxies=1, loggers=loggers, script=script, absent=everyone)
    cluster = live.cluster
    del cluster.nodes[MANAGER]
    layout = layout_script(list(cluster.nodes.values())).replace(f', $manager="{MANAGER}"', "")
    (cluster.directory / "cluster-layout.zeek").write_text(layout)
    (tmp_path / "no-rotation.zeek").write_text("redef Log::default_rotation_interval = 0secs;")
    scripts = [cluster.directory / "backend.zeek", SCRIPTS, TRACES / "site.zeek"]
    scripts += [tmp_path / "test.zeek", tmp_path / "no-rotation.zeek"]
    for name, node in cluster.nodes.items():
        (cluster.directory / name).mkdir()
        cluster.children[name] = Child(
            [*node.prefix, zeek.binary, *scripts, *node.arguments],
            cluster.directory / name / "output.txt",
            {"CLUSTER_NODE": name, "ZEEKPATH": f"{cluster.directory}:{zeek.search_path}"},
        )

    def worker_is_connected():
        cluster.check_alive()
        rows = live.logs.rows("cluster")
        return any(row["node"] == "worker-1" for row in rows)

    wait_until_equal(worker_is_connected, True)
    live.wait_for_capture()
    send_scans_and_requests(live)
    cluster.stop()
    assert_counted(live.logs)
    assert {notice["peer_descr"] for notice in live.logs.notices()} == {"logger-1"}
