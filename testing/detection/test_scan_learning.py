"""Scans are reported early once Muster knows which local services answer."""

import random
from statistics import median

import pytest

from support import sizes
from support.scans import (
    HOSTS,
    HOUR,
    SERVERS,
    UNUSED,
    ordinary_hour,
    read,
    restarting,
    run_out,
    scattered,
    visit,
)
from support.traffic import REMOTE, with_heartbeat
from zeek_muster.traffic.synth import EPOCH, Trace

GAP = 20


def random_sweeps(trace, start, sweeps, probes):
    """Every third is a SYN scan for web servers, and every sixth connects to those it finds."""
    dice = random.Random(1)
    for number in range(sweeps):
        port = 443 if number % 3 == 0 else 1000 + number
        for step, host in enumerate(dice.sample(HOSTS, probes)):
            found = "refused" if port != 443 else "half-open" if number % 2 else "connected"
            at = start + number * 0.1 + step * GAP
            trace.probe(at, scattered(number), host, port, found if host in SERVERS else "silent")
    return [scattered(number) for number in range(sweeps)]


def innocents(trace, start):
    for number in range(30):
        at, client = start + number, f"203.0.113.{1 + number}"
        # Six servers have died, and their clients try each in every way.
        for server in SERVERS[:6]:
            trace.probe(at, client, server, 443)
            trace.datagram(at, client, server, (50000, 443))
            trace.ping(at + 5, client, server)
        # One name points to an address that is no longer used.
        for port in (80, 443, 8080, 8443):
            trace.probe(at, f"203.0.113.{101 + number}", UNUSED[0], port)
    for number in range(8):
        # A client with as many old links as good ones.
        visit(trace, start + number, "203.0.113.150", SERVERS[10 + number])
        trace.probe(start + number, "203.0.113.150", UNUSED[number], 443)
        trace.ping(start + number, "203.0.113.151", SERVERS[10 + number], answered=True)
        # A chat server asks who its clients are, and a peer tries to reach callers.
        trace.probe(start + number, "203.0.113.153", UNUSED[number], 113)
        trace.datagram(start + number, "203.0.113.154", UNUSED[number], (50000, 50000 + number))
        # A local host's mistakes stay under its own threshold.
        trace.probe(start + number, SERVERS[20], UNUSED[number], 445)


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_random_sweeps_are_reported_after_five_probes(zeek, tmp_path, workers):
    trace = ordinary_hour(Trace())
    sources = random_sweeps(trace, HOUR, 100, 15)
    innocents(trace, HOUR)
    logs = read(zeek, tmp_path, run_out(trace, HOUR + 15 * GAP), workers)
    assert sorted(notice["src"] for notice in logs.notices()) == sorted(sources)
    assert {alarm["rule"] for alarm in logs.alarms} == {"early"}
    probes = [(float(alarm["ts"]) - EPOCH - HOUR) // GAP + 1 for alarm in logs.alarms]
    print(f"median {median(probes):.0f} probes, at most {max(probes):.0f}")
    # A worker reads a minute of its file at once, so a proxy gets later probes before earlier ones.
    assert median(probes) >= 4 and (workers or median(probes) <= 5)


def short_sweep(trace, start):
    for step, host in enumerate(UNUSED[:4]):
        trace.probe(start + step, REMOTE, host, 22)
    return run_out(trace, start)


def test_the_notice_follows_the_fourth_probe_within_ten_seconds(zeek, tmp_path):
    script = "hook Notice::policy(n: Notice::Info) { print network_time(); }"
    trace = with_heartbeat(ordinary_hour(Trace()), (HOUR + step / 10 for step in range(200)))
    logs = read(zeek, tmp_path, short_sweep(trace, HOUR), 0, script)
    assert 0 < float(logs.output) - (EPOCH + HOUR + 3) <= 10


@pytest.mark.parametrize(
    "setting",
    [
        "early_scan_detection = F",
        f"subnet_scan_thresholds += {{ [{REMOTE}/32] = 10 }}",
        pytest.param("scan_learning_period = 2hr", marks=pytest.mark.soak),
        f"max_learned_services = {len(SERVERS) - 1}",
    ],
)
def test_settings_that_rule_out_early_notices(zeek, tmp_path, setting):
    trace = short_sweep(ordinary_hour(Trace()), HOUR)
    assert not read(zeek, tmp_path, trace, 0, f"redef Muster::{setting};").alarms


def test_raised_thresholds_leave_early_detection_on(zeek, tmp_path):
    script = "redef Muster::sweep_threshold = 21; redef Muster::scan_threshold = 26;"
    logs = read(zeek, tmp_path, short_sweep(ordinary_hour(Trace()), HOUR), 0, script)
    assert [alarm["rule"] for alarm in logs.alarms] == ["early"]


def test_a_quiet_hour_teaches_too_little(zeek, tmp_path):
    trace = Trace()
    for minute in range(60):
        visit(trace, minute * 60, "203.0.113.1", SERVERS[0])
    assert not read(zeek, tmp_path, short_sweep(trace, HOUR), 0).alarms


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_what_was_learned_survives_a_restart(zeek, tmp_path, workers):
    run = restarting(zeek, tmp_path, workers)
    assert not run(run_out(ordinary_hour(Trace()), HOUR)).alarms
    trace = Trace()
    innocents(trace, 2 * HOUR)
    for number in range(8):
        trace.probe(2 * HOUR, "203.0.113.152", SERVERS[10 + number], 443)
    logs = run(short_sweep(trace, 2 * HOUR))
    assert [(alarm["src"], alarm["rule"]) for alarm in logs.alarms] == [(REMOTE, "early")]


def crawling_hours(hours):
    """Each hour, two sources fail at a new address. Only the crawler reaches new servers."""
    trace = Trace()
    for hour in hours:
        at = hour * HOUR
        for source, first_server in (("203.0.113.1", 2 * hour), (REMOTE, 0)):
            trace.probe(at, source, UNUSED[hour], 443)
            for server in SERVERS[first_server : first_server + 2]:
                visit(trace, at + 1, source, server)
        run_out(trace, at)
    return trace


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_successes_add_up_over_the_day_as_failures_do(zeek, tmp_path, workers):
    run = restarting(zeek, tmp_path, workers)
    assert not run(ordinary_hour(crawling_hours(range(1, 6)))).alarms
    logs = run(crawling_hours(range(6, 12)))
    assert [(alarm["src"], alarm["rule"]) for alarm in logs.alarms] == [(REMOTE, "early")]
