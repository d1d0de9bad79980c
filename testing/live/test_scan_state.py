"""Scans are found, once, while proxies and the manager come and go."""

import time
from itertools import product

import pytest

from support import SCRIPTS
from support.traffic import SERVER, port_scans, remote
from zeek_muster.traffic.synth import Trace

FIRST_HALF, SECOND_HALF = range(1, 16), range(16, 31)


def assert_each_scan_once(live):
    live.wait_for_alarms(100)
    logs = live.finish()
    assert logs.notes == ["Port_Scan"] * 100
    assert len({notice["src"] for notice in logs.notices()}) == len(logs.alarms) == 100
    assert [(row["probes"], row["ports"]) for row in logs.closed] == [("30", "30")] * 100


def test_a_proxy_dies_halfway_and_returns(lab, backend):
    live = lab(backend)
    live.send(port_scans(100, FIRST_HALF))
    live.wait_for_rows("conn", 100 * len(FIRST_HALF))
    live.settle()
    live.kill("proxy-1")
    live.send(port_scans(100, SECOND_HALF))
    live.wait_for_alarms(100)
    live.start("proxy-1")
    assert_each_scan_once(live)


def test_slow_scans_outlive_their_proxy(lab):
    """Their evidence spans more than the idle timeout when it is sent again."""
    live = lab("broker", workers=1, script="redef Muster::scan_idle_timeout = 4sec;")
    trace = Trace()
    for step, scanner in product(range(30), range(100)):
        trace.probe(step, remote(scanner), SERVER, 1000 + 30 * scanner + step, "refused")
    sender = live.start_sending(trace, rate=250)
    live.wait_for_rows("conn", 1500)
    live.kill("proxy-1")
    assert sender.wait(60) == 0
    live.wait_for_alarms(100, seconds=30)


@pytest.mark.soak
def test_scans_pass_while_the_manager_is_dead(lab, backend):
    live = lab(backend)
    live.kill("manager")
    live.send(port_scans(100, range(1, 31)))
    live.wait_for_rows("conn", 3000)
    # No log shows that the proxies have decided.
    time.sleep(6)
    live.start("manager")
    assert_each_scan_once(live)


def test_a_restarted_worker_is_told_of_known_scanners(lab, backend):
    """Else their probes would go to a proxy, which drops those of a source that it reported."""
    live = lab(backend, workers=1)
    live.send(port_scans(1, range(1, 31)))
    live.wait_for_alarms(1)
    live.settle()
    live.kill("worker-1")
    live.start("worker-1")
    live.cluster.wait_until_connected()
    live.settle()
    live.send(port_scans(1, range(31, 41)))
    (incident,) = live.finish().closed
    assert incident["ports"] == "40"


@pytest.mark.soak
def test_a_start_with_no_proxy(lab, backend):
    live = lab(backend, absent=["proxy-1", "proxy-2"])
    live.wait_for_capture()
    live.send(port_scans(100, range(1, 31)))
    live.wait_for_rows("conn", 3000)
    live.start("proxy-2")
    live.wait_for_alarms(100)
    live.start("proxy-1")
    assert_each_scan_once(live)


def test_quiet_scans_leaves_out_a_reported_scanners_probes(lab, backend):
    """Live, since a cluster that reads a file passes minutes before the workers are told."""
    live = lab(backend, workers=4, script=f"@load {SCRIPTS}/quiet-scans\n")
    live.send(port_scans(1, range(1, 31)))
    live.wait_for_alarms(1)
    live.settle()
    live.send_and_settle(port_scans(2, range(31, 51)))
    live.wait_for_rows("conn", 50)
    logs = live.finish()
    sources = [row["id.orig_h"] for row in logs.rows("conn") if row["proto"] == "tcp"]
    assert (sources.count(remote(0)), sources.count(remote(1))) == (30, 20)
    assert [(row["src"], row["probes"]) for row in logs.closed] == [(remote(0), "50")]
