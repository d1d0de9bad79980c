"""Alarms_Lost is raised for alarms that are gone, and for none that are only late."""

import signal
import time

from support import wait_for
from support.live import disconnect, lines_in, start_with
from support.traffic import sensitive_requests

TOTAL = 2000

SCRIPT = """
@if ( Cluster::node == "manager" )
redef Muster::max_backlog = 100;
redef Muster::status_file = "status.json";
event Cluster::node_down(name: string, id: string) { print "down " + name; flush_all(); }
@endif
"""


def strand_alarms(live):
    """With the logger frozen the manager fills up, and the rest stays on the worker."""
    live.freeze("logger-1")
    live.send(sensitive_requests(TOTAL), 6000)
    status = live.cluster.directory / "manager" / "status.json"
    wait_for(lambda: TOTAL in [node["pending"] for node in live.ledgers(status)])


def manager_output(live):
    return lines_in(live.cluster.directory / "manager" / "output.txt")


def assert_nothing_lost(live):
    live.wait_for_alarms(TOTAL)
    logs = live.finish()
    assert [notice["msg"] for notice in logs.notices("Alarms_Lost")] == []
    assert len(logs.ids) == logs.ledger("delivered") == TOTAL


def test_a_worker_that_is_cut_off_for_a_while_has_lost_nothing(lab, need):
    need("nft")
    live = lab("broker", workers=1, proxies=1, script=SCRIPT)
    strand_alarms(live)
    disconnect(live, "worker-1")
    wait_for(lambda: "down worker-1" in manager_output(live))
    live.thaw("logger-1")
    time.sleep(15)
    assert len(live.logs.ids) < TOTAL
    live.heal("worker-1")
    assert_nothing_lost(live)


def test_a_worker_that_stays_away_is_reported_when_patience_ends(lab):
    live = lab(
        "broker", workers=1, proxies=1, script=SCRIPT + "redef Muster::node_patience = 2sec;"
    )
    strand_alarms(live)
    live.kill("worker-1")
    live.thaw("logger-1")
    (notice,) = wait_for(lambda: live.logs.notices("Alarms_Lost"))
    live.cluster.stop()
    assert len(live.logs.notices("Alarms_Lost")) == 1
    assert notice["sub"] == "worker-1"
    assert 0 < int(notice["n"]) == TOTAL - len(live.logs.ids)


def test_late_events_of_an_old_run_leave_the_new_run_open(lab):
    beats = """
        global heard: event();
        event heard() { print "old run heard"; flush_all(); }
        event beat()
            {
            Cluster::publish(Cluster::manager_topic, heard);
            schedule 1sec { beat() };
            }
        event zeek_init()
            {
            if ( Cluster::node == "worker-1" && ! reading_live_traffic() )
                schedule 1sec { beat() };
            }
    """
    live = lab("broker", workers=1, proxies=1, script=SCRIPT + beats, absent=["worker-1"])
    # With no interface, the old run takes no packets from the new one.
    start_with(live, "worker-1")
    live.cluster.wait_until_connected()
    live.settle()
    live.freeze("worker-1")
    with live.cluster.children.pop("worker-1") as old:
        live.start("worker-1")
        live.wait_for_capture()
        live.settle()
        strand_alarms(live)
        before = manager_output(live).count("old run heard")
        old.send(signal.SIGCONT)
        wait_for(lambda: manager_output(live).count("old run heard") >= before + 3)
    live.thaw("logger-1")
    assert_nothing_lost(live)
