"""Tables stop at their caps, count what they give up, and empty afterwards."""

import random

import pytest

from support.costs import PRINT_PEAK_MIB, with_growth
from support.logs import standalone
from support.traffic import REMOTE, SERVER, remote, requests_for, with_heartbeat
from zeek_muster.traffic.synth import Trace


def probing(sources, ports, gap, outcome="silent"):
    """Source number n probes `ports(n)` ports."""
    trace = Trace()
    for source in range(sources):
        for port in range(ports(source)):
            trace.probe(1 + source * gap, remote(source), SERVER, 1 + port, outcome)
    return with_heartbeat(trace, range(round(sources * gap) + 20))


def test_a_flood_of_ten_times_the_cap_hides_no_scanner(zeek, tmp_path):
    """More sources pass between two of the scanner's probes than the table holds."""

    def flood(sources, script=""):
        trace = probing(sources, lambda source: 1 + source % 2, 0.01)
        for port in range(35):
            trace.probe(1 + port * sources * 0.00028, REMOTE, SERVER, 100 + port)
        with_heartbeat(trace, range(3 * 60, 70 * 60, 60))
        return with_growth(
            zeek, tmp_path, trace, script + "redef Muster::slow_scan_timeout = 0sec;"
        )

    logs, capped = flood(10_000, "redef Muster::max_counted_sources = 200;")
    assert [notice["src"] for notice in logs.notices()] == [REMOTE]
    assert logs.ledger("evicted") >= 9700
    _, full = flood(200)
    assert 0.4 * full.peak <= capped.peak <= 1.1 * full.peak
    # Less than a few sources take: the counters of evictions stay.
    assert capped.final <= full.peak / 100


def test_sources_with_a_few_probes_each_push_out_no_scanner(zeek, tmp_path):
    def crowd(sources, script=""):
        trace = probing(sources, lambda _: 4, 0.03)
        for port in range(30):
            trace.probe(0 if port < 10 else port, REMOTE, SERVER, 100 + port)
        return with_growth(zeek, tmp_path, trace, script)

    logs, capped = crowd(1000, "redef Muster::max_counted_sources = 50;")
    assert [(row["src"], row["probes"]) for row in logs.closed] == [(REMOTE, "30")]
    assert 0 < capped.peak <= 1.1 * crowd(50)[1].peak


def test_sources_that_await_a_decision_stop_at_the_cap(zeek, tmp_path):
    """All of them cross the threshold before the first decision is due."""
    script = """
        redef Muster::scan_threshold = 3;
        redef Muster::max_counted_sources = 50;
        redef Muster::max_incidents = 50;
    """

    def peak(sources):
        trace = probing(sources, lambda _: 3, 2 / sources)
        logs, growth = with_growth(zeek, tmp_path, trace, script)
        assert logs.notices("Port_Scan") and logs.ledger("evicted")
        return growth.peak

    assert peak(5000) <= 2 * peak(500)


def test_small_incidents_are_closed_early_and_no_count_is_lost(zeek, tmp_path):
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/.env"] * 5)
    for source in range(500):
        trace.fetch(1 + source * 0.1, remote(source), SERVER, [b"/.env"])
    logs = standalone(zeek, tmp_path, trace, "redef Muster::max_incidents = 50;")
    assert sum(int(row["alarms"]) for row in logs.closed) == 505
    assert [row["reason"] for row in logs.closed if row["src"] == REMOTE] == ["shutdown"]
    assert logs.ledger("evicted") == sum(row["reason"] == "evicted" for row in logs.closed) >= 450


@pytest.mark.soak
def test_successes_stop_at_their_cap(zeek, tmp_path):
    def connect(sources, script=""):
        trace = probing(sources, lambda _: 1, 1.5, "connected")
        return with_growth(zeek, tmp_path, trace, script)

    logs, capped = connect(500, "redef Muster::max_counted_sources = 50;")
    _, full = connect(50)
    assert 0 < 0.8 * full.peak <= capped.peak <= 1.2 * full.peak
    assert logs.ledger("evicted") >= 450


def test_varied_targets_do_not_grow_a_pattern_without_bound(zeek, tmp_path):
    """This rule's matcher has a state for each of a million ways that a target can end."""
    (tmp_path / "rules").write_text("grows\tpath\tregex\t/ab/.*a[ab]{20}x\n")
    script = f'redef Muster::url_rule_files += {{ "{tmp_path}/rules" }};' + PRINT_PEAK_MIB

    def memory(requests):
        dice = random.Random(1)
        targets = [b"/ab/" + bytes(dice.choices(b"ab", k=1000)) for _ in range(requests)]
        logs = standalone(
            zeek, tmp_path, requests_for([*targets, b"/ab/" + b"a" * 21 + b"x"]), script
        )
        assert (logs.alarms[-1]["src"], logs.alarms[-1]["rule"]) == (remote(requests), "grows")
        return float(logs.output)

    assert memory(330) < memory(110) + 30


def scanning_sources(number):
    """Each passes through a tally, the agenda, an incident and the timer wheel."""
    return probing(number, lambda _: 3, 0.25, "refused")


def deep_paths(number):
    return requests_for([b"/" + b"a" * 7000 + b"/b" * 500 + b"//"] * number)


@pytest.mark.parametrize("traffic", [scanning_sources, deep_paths])
def test_what_is_given_up_is_freed(zeek, tmp_path, traffic):
    """By the process's size, since no global holds what Zeek leaks."""
    script = """
        redef Muster::scan_threshold = 3;
        redef Muster::max_counted_sources = 3000;
        redef Muster::max_incidents = 50;
        redef Muster::scan_idle_timeout = 1min;
        redef Muster::slow_scan_timeout = 0sec;
    """

    def memory(number):
        logs = standalone(zeek, tmp_path, traffic(number), script + PRINT_PEAK_MIB)
        assert len(logs.closed) == number
        return float(logs.output)

    assert memory(2500) < memory(1000) + 4
