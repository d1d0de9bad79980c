"""Scans at one probe an hour are reported, through a flood and a restart."""

import random

import pytest

from support import sizes
from support.scans import HOSTS, HOUR, SERVERS, UNUSED, read, restarting, run_out, scattered, visit
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from zeek_muster.traffic.synth import Trace

SCANNERS = sorted(scattered(number) for number in range(100))


def slow_scans(hours):
    """Half are sweeps, and half port scans. Each has just the probes that its threshold takes."""
    trace = Trace()
    for number in range(100):
        hosts = random.Random(number).sample(HOSTS, 20)
        for hour in hours:
            at = hour * HOUR + number
            if number % 2:
                trace.probe(at, scattered(number), HOSTS[number], 100 * number + hour, "refused")
            elif hour >= 5:
                trace.probe(at, scattered(number), hosts[hour - 5], 1 + number)
    for hour in hours:
        # The same mistake all day, and a client whose successes offset its mistakes.
        trace.probe(hour * HOUR, "203.0.113.1", SERVER, 8443)
        trace.probe(hour * HOUR + 9, "203.0.113.2", UNUSED[hour], 443)
        trace.datagram(hour * HOUR, "203.0.113.3", HOSTS[hour], (50000, 443))
        visit(trace, hour * HOUR + 1, "203.0.113.3", HOSTS[hour])
    for port in range(125 if 0 in hours else 0):
        visit(trace, 0, "203.0.113.2", SERVERS[port % 25], 8000 + port)
    with_heartbeat(trace, (hour * HOUR + pause for hour in hours for pause in (110, 200, 300)))
    return run_out(trace, hours[-1] * HOUR + 100)


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_a_flood_and_a_restart_halfway(zeek, tmp_path, workers):
    """The flood has ten times the sources that are kept, and some probes come amid it."""
    run = restarting(zeek, tmp_path, workers, "redef Muster::max_suspects = 300;")
    first = slow_scans(range(13))
    for number in range(3000):
        first.probe(12 * HOUR + 90 + number / 100, remote(70000 + number), SERVER, 80)
    assert not run(first).alarms
    logs = run(slow_scans(range(13, 25)))
    assert sorted(notice["src"] for notice in logs.notices()) == SCANNERS
    assert {alarm["rule"] for alarm in logs.alarms} == {"slow-pairs", "slow-sweep"}


def hourly(hours, gap=HOUR):
    trace = Trace()
    for hour in range(hours):
        trace.probe(hour * gap, REMOTE, SERVER, 1 + hour, "refused")
        with_heartbeat(trace, (hour * gap + pause for pause in (10, 100, 200)))
    return trace


def test_a_slow_scanner_gets_one_notice_a_day(zeek, tmp_path):
    script = "redef Muster::scan_threshold = 4; redef Muster::incident_idle_timeout = 30min;"
    assert read(zeek, tmp_path, hourly(26), 0, script).notes == ["Port_Scan"]


@pytest.mark.parametrize(
    ("setting", "gap"),
    [
        ("slow_scan_timeout = 1day", 25 * HOUR),
        ("slow_scan_timeout = 0sec", HOUR),
        ("scan_idle_timeout = 10min", HOUR),
        ("scan_threshold = 26", HOUR),
    ],
)
def test_the_limits_of_the_memory(zeek, tmp_path, setting, gap):
    assert not read(zeek, tmp_path, hourly(25, gap), 0, f"redef Muster::{setting};").alarms
