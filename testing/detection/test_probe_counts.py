"""Every probe is counted by the same rules, at a cost that does not grow with the exemptions."""

import pytest

from support.costs import with_statements
from support.logs import standalone
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from zeek_muster.capture.build import SYN
from zeek_muster.traffic.synth import Trace

ENDS = {"ipv4": (REMOTE, SERVER), "ipv6": ("2001:db8:5::1", "2001:db8:2::1")}


def exempting(tmp_path, lines):
    (tmp_path / "exemptions").write_text("".join(f"{line}\n" for line in lines))
    return f'redef Muster::exemption_files += {{ "{tmp_path}/exemptions" }};'


def known_scanners(*ends):
    trace = with_heartbeat(Trace(), range(120))
    for source, target in ends:
        for port in range(30):
            trace.probe(0, source, target, 1 + port, "refused")
    return trace


@pytest.mark.parametrize("lines", [[], ["203.0.113.9 - - - -"]], ids=["plain", "exemption"])
def test_ftp_callbacks_of_a_known_scanner_are_not_probes(zeek, tmp_path, lines):
    """A SYN from port 20 is a callback only if it goes to a high port."""
    trace = known_scanners(*ENDS.values())
    for source, target in ENDS.values():
        for n in range(100):
            at = 60 + n * 0.1
            trace.probe(at, source, target, 2000 + n)
            trace.connection(at, source, target, 3000 + n, client_port=20).client(SYN)
            trace.connection(at, source, target, 100 + n, client_port=20).client(SYN)
    logs = standalone(zeek, tmp_path, trace, exempting(tmp_path, lines))
    counts = {row["src"]: (row["probes"], row["ports"]) for row in logs.closed}
    assert counts == {source: ("230", "230") for source, _ in ENDS.values()}


@pytest.mark.parametrize(
    "switch", ['enable_event_group("veto")', 'Option::set("Muster::detect_scans", F)']
)
def test_a_veto_that_is_switched_on_later_holds_from_then_on(zeek, tmp_path, switch):
    script = """
        hook Muster::scan_policy(src: addr, dst: addr, p: port) &group="veto" { break; }
        event switch_on() { SWITCH; }
        event zeek_init() &priority=100 { disable_event_group("veto"); }
        event network_time_init() { schedule 80sec { switch_on() }; }
    """.replace("SWITCH", switch)
    trace = known_scanners(ENDS["ipv4"])
    for n in range(20):
        trace.probe(60 if n < 10 else 100, REMOTE, SERVER, 2000 + n)
    (row,) = standalone(zeek, tmp_path, trace, script).closed
    assert row["probes"] == "40"


def test_a_scanner_that_returns_after_its_incident_is_reported_again(zeek, tmp_path):
    trace = with_heartbeat(known_scanners(ENDS["ipv4"]), range(120, 4200, 10))
    for port in range(30):
        trace.probe(4100, REMOTE, SERVER, 2000 + port, "refused")
    logs = standalone(zeek, tmp_path, trace)
    assert [row["probes"] for row in logs.closed] == ["30", "30"]
    assert len(logs.alarms) == 2


LINES = {
    "dst": "-\t{host}\t-\t-\t-",
    "port": "-\t-\t{port}\t-\t-",
    "shared-src": REMOTE + "\t{host}\t-\t-\t-",
}


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[pytest.mark.soak] * (kind != "dst")) for kind in LINES]
)
def test_a_probe_costs_the_same_with_ten_exemptions_or_ten_thousand(
    zeek, tmp_path, monkeypatch, kind
):
    def statements(lines, probes):
        trace = known_scanners(ENDS["ipv4"])
        for n in range(probes):
            trace.probe(60 + n * 0.01, REMOTE, SERVER, 2000 + n)
        trace.probe(60, REMOTE, remote(lines - 1), 20000 + lines - 1)
        texts = (LINES[kind].format(host=remote(n), port=20000 + n) for n in range(lines))
        script = exempting(tmp_path, texts)
        logs, total = with_statements(zeek, tmp_path, monkeypatch, trace, script)
        assert [row["probes"] for row in logs.closed] == [str(30 + probes)]
        assert [row["hits"] for row in logs.rows("muster_exemption")] == ["1"]
        return total

    # The difference leaves out the reading of the file.
    few, many = ((statements(n, 500) - statements(n, 0)) / 500 for n in (10, 10_000))
    assert 0 < many < 2 * few
