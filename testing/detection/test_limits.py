"""Tables stop at their caps, count what they give up, and empty afterwards."""

import random

from support.logs import standalone
from support.traffic import REMOTE, SERVER, remote, requests_for, with_heartbeat
from zeek_muster.traffic.synth import Trace

WATCH = """
module Muster;
global peak = 0;
function held(): count
    { return |young$first| + |old$first| + |suspects| + |scanners| + |successes| + |incidents|; }
hook tick() { peak = max_count(peak, held()); }
event zeek_done() &priority=100 { print peak, held(); }
"""


def peak_and_final(logs):
    return tuple(map(int, logs.output.split(",")))


def test_a_flood_of_ten_times_the_cap_hides_no_scanner(zeek, tmp_path):
    """More sources pass between two of the scanner's probes than the table holds."""
    trace = Trace()
    for source in range(10_000):
        for port in range(1 + source % 2):
            trace.probe(source * 0.01, remote(source), SERVER, 1 + port)
    for port in range(35):
        trace.probe(port * 2.8, REMOTE, SERVER, 100 + port)
    with_heartbeat(trace, range(2 * 60, 70 * 60, 60))
    logs = standalone(zeek, tmp_path, trace, "redef Muster::max_glimpsed_sources = 200;" + WATCH)
    assert [notice["src"] for notice in logs.notices()] == [REMOTE]
    peak, final = peak_and_final(logs)
    assert 100 <= peak <= 205 and final == 0
    assert logs.ledger("evicted") >= 9700


def test_sources_with_a_few_probes_each_push_out_no_scanner(zeek, tmp_path):
    trace = Trace()
    for port in range(30):
        trace.probe(0 if port < 10 else port, REMOTE, SERVER, 100 + port)
    for source in range(1000):
        for port in range(4):
            trace.probe(1 + source * 0.03, remote(source), SERVER, 1 + port)
    logs = standalone(zeek, tmp_path, trace, "redef Muster::max_suspects = 50;" + WATCH)
    assert [(row["src"], row["probes"]) for row in logs.closed] == [(REMOTE, "30")]
    assert peak_and_final(logs)[0] <= 55


def test_small_incidents_are_closed_early_and_no_count_is_lost(zeek, tmp_path):
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/.env"] * 5)
    for source in range(500):
        trace.fetch(1 + source * 0.1, remote(source), SERVER, [b"/.env"])
    logs = standalone(zeek, tmp_path, trace, "redef Muster::max_incidents = 50;" + WATCH)
    assert sum(int(row["alarms"]) for row in logs.closed) == 505
    assert [row["reason"] for row in logs.closed if row["src"] == REMOTE] == ["shutdown"]
    assert logs.ledger("evicted") == sum(row["reason"] == "evicted" for row in logs.closed) >= 450


def test_successes_stop_at_their_cap(zeek, tmp_path):
    trace = Trace()
    for source in range(500):
        trace.probe(source * 0.1, remote(source), SERVER, 443, "connected")
    logs = standalone(zeek, tmp_path, trace, "redef Muster::max_successful_sources = 50;" + WATCH)
    assert 40 <= peak_and_final(logs)[0] <= 50
    assert logs.ledger("evicted") >= 450


def test_varied_targets_do_not_grow_a_pattern_without_bound(zeek, tmp_path):
    """This rule's matcher has a state for each of a million ways that a target can end."""
    (tmp_path / "rules").write_text("grows\tpath\tregex\t/ab/.*a[ab]{20}x\n")
    script = f"""
        redef Muster::url_rule_files += {{ "{tmp_path}/rules" }};
        module Muster;
        event zeek_done() {{ print |compiled|, get_proc_stats()$mem; }}
    """

    def memory(requests):
        dice = random.Random(1)
        targets = (b"/ab/" + bytes(dice.choices(b"ab", k=1000)) for _ in range(requests))
        compiled, peak = peak_and_final(standalone(zeek, tmp_path, requests_for(targets), script))
        assert compiled
        return peak

    assert memory(330) < memory(110) + (30 << 20)
