"""A node that stops or dies does not turn a client into an attacker by losing its successes."""

import time

import pytest

from support.scans import visit
from support.traffic import SERVER, port_scans, remote
from zeek_muster.traffic.synth import Trace

# Refusals reach the proxies at once, which leaves 7 s until the decision.
SCRIPT = """
redef Muster::scan_threshold = 3;
redef Muster::local_scan_threshold = 3;
redef tcp_attempt_delay = 0.5sec;
"""

SCANNERS = [remote(number) for number in range(20)]
CLIENT = "192.0.2.1"


def scanners_and_retrying_clients():
    """A client's one success may be all that a worker sees of it."""
    trace = port_scans(len(SCANNERS), range(1, 4))
    for number in range(100, 300):
        for port in range(11, 14):
            trace.probe(0, remote(number), SERVER, port, "refused")
        visit(trace, 0.1, remote(number), SERVER, 11)
    return trace


def busy_client(failures, successes):
    trace = Trace()
    for port in successes:
        visit(trace, 0, CLIENT, SERVER, port)
    for port in failures:
        trace.probe(0.1, CLIENT, SERVER, port, "refused")
    return trace


def send_until_undecided(live, trace):
    live.send(trace)
    time.sleep(2.5)


def restart_worker(live, end):
    end("worker-1")
    live.start("worker-1")
    live.cluster.wait_until_connected()
    live.settle()


def accused(logs):
    return sorted({alarm["src"] for alarm in logs.alarms})


def assert_accused_only_after(live, failures):
    live.settle()
    sent = time.time()
    send_until_undecided(live, busy_client(failures, []))
    (alarm,) = live.finish().alarms
    assert float(alarm["ts"]) > sent


def test_the_cluster_stops_before_the_probes_reach_a_proxy(lab, backend):
    live = lab(backend, script="redef Muster::scan_threshold = 3;")
    live.send(scanners_and_retrying_clients())
    assert accused(live.finish()) == sorted(SCANNERS)


def test_a_proxy_stops_before_the_decision(lab):
    live = lab("broker", script=SCRIPT)
    send_until_undecided(live, scanners_and_retrying_clients())
    live.stop("proxy-1")
    live.wait_for_alarms(len(SCANNERS))
    live.start("proxy-1")
    assert accused(live.finish()) == sorted(SCANNERS)


@pytest.mark.soak
def test_a_stopping_proxy_does_not_go_by_one_workers_word(lab):
    live = lab("broker", script=SCRIPT)
    send_until_undecided(live, scanners_and_retrying_clients())
    live.stop("worker-1")
    live.stop("proxy-1")
    live.wait_for_alarms(1)
    live.cluster.stop()
    assert {alarm["node"] for alarm in live.logs.alarms} == {"proxy-2"}


def test_a_worker_dies_after_its_successes_excused_a_client(lab):
    live = lab("broker", workers=1, proxies=1, script=SCRIPT)
    send_until_undecided(live, busy_client(range(1, 4), range(100, 115)))
    live.settle()
    restart_worker(live, live.kill)
    send_until_undecided(live, busy_client([4], range(115, 120)))
    assert_accused_only_after(live, range(5, 20))


@pytest.mark.soak
def test_a_stopped_workers_successes_last_as_long_as_the_failures(lab):
    script = "redef Muster::scan_idle_timeout = 20sec; redef table_expire_interval = 1sec;"
    live = lab("broker", workers=1, proxies=1, script=script + SCRIPT)
    send_until_undecided(live, busy_client(range(1, 4), range(100, 130)))
    live.settle()
    restart_worker(live, live.stop)
    for port in (4, 5, 6):
        live.send(busy_client([port], []))
        time.sleep(12)
    assert_accused_only_after(live, [7])


def browse(live, missing, found):
    trace = Trace()
    trace.fetch(0, remote(0), SERVER, [b"/page%d" % number for number in found], 200)
    trace.fetch(0.1, remote(0), SERVER, [b"/gone%d" % number for number in missing], 404)
    live.send_and_settle(trace)


def test_a_worker_dies_after_its_successes_excused_a_web_client(lab):
    live = lab("broker", workers=1, proxies=1)
    browse(live, range(15), range(20))
    restart_worker(live, live.kill)
    browse(live, range(15, 45), range(20, 35))
    hunted = time.time()
    browse(live, range(45, 100), [])
    (alarm,) = live.finish().alarms
    assert alarm["note"] == "Muster::Web_Probing" and float(alarm["ts"]) > hunted
