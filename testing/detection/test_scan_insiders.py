"""Local hosts that sweep are urgent, and those that only look busy are not."""

import random

import pytest

from support import sizes
from support.scans import HOSTS, HOUR, SERVERS, UNUSED, read, run_out, scattered, visit
from support.traffic import REMOTE, SERVER, with_heartbeat
from zeek_muster.traffic.synth import Trace

DESKTOP = "198.19.254.7"
DAY = 24 * HOUR


def sweep(trace, start, hosts):
    """The servers answer."""
    for step, host in enumerate(hosts):
        outcome = "connected" if host in SERVERS else "silent"
        trace.probe(start + step / 10, DESKTOP, host, 445, outcome)
    return run_out(trace, start + len(hosts) / 10)


@pytest.mark.parametrize("workers", sizes(0, 4))
@pytest.mark.parametrize(("hosts", "priorities"), [(40, []), (62, ["urgent"]), (254, ["urgent"])])
def test_a_sweep_of_local_hosts_of_which_a_few_answer(zeek, tmp_path, workers, hosts, priorities):
    logs = read(zeek, tmp_path, sweep(Trace(), 0, HOSTS[:hosts]), workers)
    assert [incident["priority"] for incident in logs.closed] == priorities


def test_a_day_of_browsing_does_not_hide_a_sweep(zeek, tmp_path):
    trace = Trace()
    for number in range(2000):
        visit(trace, number * 40, DESKTOP, scattered(number))
        if number % 20 == 0:
            trace.probe(number * 40, DESKTOP, scattered(5000 + number), 443)
    logs = read(zeek, tmp_path, sweep(trace, 80_000, HOSTS), 0)
    assert [(alarm["src"], alarm["rule"]) for alarm in logs.alarms] == [(DESKTOP, "sweep")]


def test_a_client_of_a_peer_to_peer_network_is_no_scanner(zeek, tmp_path):
    """Two thirds of the peers that it is offered are gone."""
    dice, trace = random.Random(1), Trace()
    for number in range(1200):
        port = dice.choice((6346, 6348, dice.randrange(1025, 65000)))
        if dice.random() < 1 / 3:
            visit(trace, number / 2, DESKTOP, scattered(number), port)
        else:
            trace.probe(number / 2, DESKTOP, scattered(number), port)
    assert not read(zeek, tmp_path, run_out(trace, 600), 0).alarms


def test_a_translated_scanner_is_remote(zeek, tmp_path):
    trace = Trace()
    for number in range(1, 31):
        trace.probe(number, "64:ff9b:1::c612:1", f"2001:db8:ffff::{number:x}", 22)
    script = "redef Site::local_nets += { [64:ff9b:1::]/48 };"
    (incident,) = read(zeek, tmp_path, run_out(trace, 30), 0, script).closed
    assert (incident["side"], incident["priority"]) == ("remote", "background")


@pytest.mark.parametrize(("days", "priority"), [(3, "review"), (6, "review"), (8, "background")])
def test_a_scanner_that_comes_back_to_its_find_within_a_week(zeek, tmp_path, days, priority):
    trace = Trace()
    trace.probe(0, REMOTE, SERVER, 22, "half-open")
    for step, host in enumerate(UNUSED[:30]):
        trace.probe(step / 10, REMOTE, host, 22)
    with_heartbeat(run_out(trace, 3), range(HOUR, days * DAY, HOUR // 4))
    visit(trace, days * DAY, REMOTE, SERVER, 22)
    logs = read(zeek, tmp_path, run_out(trace, days * DAY), 0)
    assert logs.closed[-1]["priority"] == priority
