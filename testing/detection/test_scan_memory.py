"""Scans at one probe an hour are reported, through a flood and a restart."""

import random

import pytest

from support import sizes
from support.costs import NO_TRAFFIC_LOGS, PRINT_PEAK_MIB, peak_mib
from support.scans import (
    HOUR,
    SLOW_SCANNERS,
    read,
    restarting,
    slow_scans,
)
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from zeek_muster.traffic.synth import Trace


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_a_flood_and_a_restart_halfway(zeek, tmp_path, workers):
    """The flood has ten times the sources that are kept. Some probes come amid it."""
    run = restarting(zeek, tmp_path, workers, "redef Muster::max_counted_sources = 300;")
    first = slow_scans(range(13))
    for number in range(3000):
        first.probe(12 * HOUR + 90 + number / 100, remote(70000 + number), SERVER, 80)
    assert not run(first).alarms
    logs = run(slow_scans(range(13, 25)))
    assert sorted(notice["src"] for notice in logs.notices()) == SLOW_SCANNERS
    assert {alarm["rule"] for alarm in logs.alarms} == {"slow-pairs", "slow-sweep"}


@pytest.mark.soak
@pytest.mark.parametrize("workers", [0, 4])
def test_a_million_forged_syns_and_a_restart_halfway(zeek, tmp_path, workers):
    """5,000 a second, from sources that send one or two. Half of the scans probe amid them."""
    dice, first = random.Random(1), slow_scans(range(13))
    for number in range(1_000_000):
        source = f"2001:db8:{number * 2 // 3 >> 15:x}:{number * 2 // 3 & 0x7FFF:x}::1"
        target = f"2001:db8:ffff::{dice.randrange(1, 9999)}"
        first.probe(12 * HOUR + 50 + number / 5000, source, target, 80)
    pcap = first.write(tmp_path / "first.pcap")
    del first
    run = restarting(zeek, tmp_path, workers, NO_TRAFFIC_LOGS + PRINT_PEAK_MIB)
    logs = run(pcap)
    assert not logs.alarms and not logs.incidents
    if not workers:
        bare = peak_mib(zeek, tmp_path / "bare", pcap)
        added = float(logs.output) - bare
        print(f"{added:.0f} MiB over Zeek's {bare:.0f}")
        assert added <= 150
    assert sorted(n["src"] for n in run(slow_scans(range(13, 25))).notices()) == SLOW_SCANNERS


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
        ("scan_threshold = 26", HOUR),
    ],
)
def test_the_limits_of_the_memory(zeek, tmp_path, setting, gap):
    assert not read(zeek, tmp_path, hourly(25, gap), 0, f"redef Muster::{setting};").alarms


def test_a_shorter_idle_timeout_leaves_the_memory_on(zeek, tmp_path):
    logs = read(zeek, tmp_path, hourly(25), 0, "redef Muster::scan_idle_timeout = 10min;")
    assert [alarm["rule"] for alarm in logs.alarms] == ["slow-pairs"]
