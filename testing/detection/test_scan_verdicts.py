"""Who is a scanner and who is not. Each source of one trace plays one case."""

import random
from collections import Counter

import pytest

from support import sizes
from support.logs import clustered, standalone
from support.scans import HOUR, ordinary_hour, read, run_out
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from zeek_muster.capture.build import ACK, FIN, RST, SYN
from zeek_muster.traffic.mirror import mirror
from zeek_muster.traffic.synth import Trace, packed

SETTINGS = """
redef Muster::dark_nets += { 192.0.2.240/28 };
redef Muster::subnet_scan_thresholds += { [198.51.100.64/30] = 5, [198.51.100.68/30] = 100 };
hook Muster::scan_policy(src: addr, dst: addr, p: port) { if ( p == 113/tcp ) break; }
"""


def local(number):
    return f"192.0.2.{1 + number}"


def ports(trace, source, number, outcome="refused", gap=0.01, start=0):
    for port in range(number):
        trace.probe(start + port * gap, source, SERVER, 1000 + port, outcome)


def sweep(trace, source, number, port=22, first=0, outcome="silent"):
    for host in range(number):
        trace.probe(host * 0.01, source, local(first + host), port, outcome)


def crawl(trace, source, good, bad):
    outcomes = ["connected"] * good + ["silent"] * bad
    random.Random(1).shuffle(outcomes)
    for number, outcome in enumerate(outcomes):
        trace.probe(number * 0.01, source, remote(10000 + number), 80, outcome)


def scanners(trace):
    ports(trace, "198.51.100.1", 25)
    sweep(trace, "198.51.100.2", 20)
    sweep(trace, "198.51.100.3", 3, first=240)
    ports(trace, "198.51.100.4", 25, gap=14 * 60)
    ports(trace, "198.51.100.9", 25, gap=17 * 60)
    ports(trace, "198.51.100.64", 5)
    ports(trace, "192.0.2.200", 250)
    # Repeating one success excuses nothing, and neither do too few.
    ports(trace, "198.51.100.5", 30)
    for repeat in range(200):
        trace.probe(repeat * 0.01, "198.51.100.5", SERVER, 80, "connected")
    crawl(trace, "198.51.100.6", good=140, bad=30)
    for host in range(20):
        trace.ping(host * 0.01, "198.51.100.8", local(host), answered=True)
        trace.ping(host * 0.01, f"2001:db8:5::{host + 1}", f"2001:db8:2::{host + 1}", answered=True)
    return {
        "198.51.100.1": ("Port_Scan", "pairs"),
        "198.51.100.2": ("Address_Scan", "sweep"),
        "198.51.100.3": ("Address_Scan", "dark-sweep"),
        "198.51.100.4": ("Port_Scan", "pairs"),
        "198.51.100.9": ("Port_Scan", "slow-pairs"),
        "198.51.100.64": ("Port_Scan", "subnet"),
        "192.0.2.200": ("Port_Scan", "pairs"),
        "198.51.100.5": ("Port_Scan", "pairs"),
        "198.51.100.6": ("Address_Scan", "pairs"),
        "198.51.100.8": ("Address_Scan", "sweep"),
        "2001:db8:5::20": ("Address_Scan", "sweep"),
    }


def just_under_the_thresholds(trace):
    ports(trace, "203.0.113.1", 24)
    sweep(trace, "203.0.113.2", 19)
    sweep(trace, "203.0.113.3", 2, first=240)
    ports(trace, "203.0.113.4", 24, gap=17 * 60)


def innocents(trace):
    ports(trace, "198.51.100.68", 99)
    ports(trace, "192.0.2.201", 249)
    sweep(trace, "203.0.113.5", 50, port=113)
    crawl(trace, "203.0.113.6", good=400, bad=50)
    trace.probe(0, "203.0.113.7", SERVER, 21, "connected")
    for n in range(50):
        at = 1 + n * 0.01
        trace.probe(at, "203.0.113.7", SERVER, 50000 + n)
        trace.connection(at, local(n), "203.0.113.8", 443).server(RST)
        trace.connection(at, local(n), "203.0.113.9", 443).server(SYN | ACK)
        trace.connection(at, local(n), "203.0.113.10", 4444).server(RST | ACK)
        trace.connection(at, "203.0.113.11", local(n), 2000 + n).client(FIN | ACK).server(RST)
        trace.connection(at, local(n), "203.0.113.12", 80).server(FIN | ACK).client(RST)
        trace.connection(at, "203.0.113.13", local(n), 80).client(ACK).server(RST)
        trace.connection(at, "203.0.113.14", local(n), 3000, client_port=20).client(SYN)
        trace.connection(at, "203.0.113.15", local(n), 443).open(server_delay=6.5).close()
        trace.probe(n * 6, "203.0.113.16", SERVER, 8443)
        trace.datagram(at, "203.0.113.17", SERVER, (40000 + n, 33434 + n))
        for number, service in enumerate((53, 123, 443, 3478)):
            client_port = 123 if service == 123 else 40000 + n
            trace.datagram(at, f"203.0.113.{20 + number}", local(n), (service, client_port))
        trace.datagram(at, "203.0.113.30", f"239.0.0.{n}", (40000, 1900))
    # A resolver, most of whose queries are answered.
    for n in range(300):
        trace.datagram(n * 0.01, "203.0.113.31", remote(n), (40000 + n, 53))
        if n % 10:
            trace.datagram(n * 0.01 + 0.005, remote(n), "203.0.113.31", (53, 40000 + n))
    # Replies to pings that were forged in this host's name.
    pings = Trace()
    for n in range(50):
        pings.ping(n * 0.01, "203.0.113.32", local(n), answered=True)
        pings.ping(n * 0.01, local(n), "203.0.113.33", answered=True)
    trace.extend(packet for packet in pings.packets() if packet.data[34] == 0)


@pytest.mark.parametrize("backend", ["standalone", "broker", "zeromq"])
def test_scanners_are_found_and_nobody_else(zeek, tmp_path, backend):
    trace = Trace()
    expected = scanners(trace)
    just_under_the_thresholds(trace)
    innocents(trace)
    if backend == "standalone":
        logs = standalone(zeek, tmp_path, trace, SETTINGS)
    else:
        logs = clustered(tmp_path, trace, SETTINGS, "--backend", backend)
    assert {a["src"]: (a["note"].split(":")[-1], a["rule"]) for a in logs.alarms} == expected
    assert len(logs.notices()) == len(expected)
    assert [notice["src"] for notice in logs.rows("notice_alarm")] == ["192.0.2.200"]
    answered = {row["src"]: row["answered"] for row in logs.closed}
    assert len(answered["198.51.100.8"].split(",")) == 20


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_innocents_stay_silent_once_the_site_is_learned(zeek, tmp_path, workers):
    trace = ordinary_hour(Trace(), start=-HOUR)
    innocents(trace)
    sweep(trace, REMOTE, 4, first=100)
    logs = read(zeek, tmp_path, run_out(trace, 0), workers, SETTINGS)
    assert [(alarm["src"], alarm["rule"]) for alarm in logs.alarms] == [(REMOTE, "early")]


@pytest.mark.parametrize(("bursts", "sources"), [(3, []), (5, [REMOTE])])
def test_a_decision_uses_up_only_the_successes_that_it_needs(zeek, tmp_path, bursts, sources):
    """400 successes offset 80 failures, whenever those come."""
    trace = Trace()
    crawl(trace, REMOTE, good=400, bad=0)
    for number in range(25 * bursts):
        trace.probe(10 + 60 * (number // 25), REMOTE, remote(20000 + number), 80)
    logs = standalone(zeek, tmp_path, with_heartbeat(trace, range(0, 400, 5)))
    assert [alarm["src"] for alarm in logs.alarms] == sources


def test_a_replay_that_outruns_the_first_heartbeat_forgets_no_success(zeek, tmp_path):
    late_heartbeat = """
        @if ( Cluster::node == "manager" )
        redef Muster::Runtime::heartbeat_interval = 5sec;
        @endif
        @if ( Cluster::local_node_type() == Cluster::PROXY )
        redef Muster::Runtime::tick_interval = 1500msec;
        @endif
    """
    trace = Trace()
    crawl(trace, "203.0.113.6", good=400, bad=50)
    ports(trace, REMOTE, 25, gap=14 * 60)
    logs = clustered(tmp_path, trace, late_heartbeat, workers=2)
    assert [alarm["src"] for alarm in logs.alarms] == [REMOTE]


@pytest.mark.parametrize("side", ["client", "server"])
def test_one_direction_alone_is_silent(zeek, tmp_path, side):
    both, trace = Trace(), Trace()
    for n in range(50):
        both.connection(n * 0.01, REMOTE, local(n), 443).open().wait(60).close()
        both.connection(n * 0.01, remote(1), local(n), 443).open(6.5).wait(60).close()
        both.datagram(2 + n * 0.01, remote(2), local(n), (40000, 161))
        both.datagram(2.1 + n * 0.01, local(n), remote(2), (161, 40000))
    from_server = packed(SERVER)[:3]
    trace.extend(p for p in both.packets() if (p.data[26:29] == from_server) == (side == "server"))
    assert not standalone(zeek, tmp_path, trace).alarms


@pytest.mark.parametrize("script", ["", "@load frameworks/conn_key/vlan_fivetuple"])
def test_late_acks_excuse_whether_or_not_their_connections_have_ended(zeek, tmp_path, script):
    trace = Trace()
    for n in range(20):
        trace.connection(n * 0.01, remote(1), local(n), 443).client(SYN).wait(6).client(ACK)
        trace.connection(n * 0.01, remote(2), local(n), 443).client(SYN)
        trace.connection(n * 400, remote(3), local(n), 443).client(SYN).wait(6).client(ACK)
    trace.connection(1, remote(4), SERVER, 443).client(SYN).client(ACK)
    with_heartbeat(trace, range(20))
    tagged = Trace()
    tagged.extend(mirror(trace.packets(), "rspan", 7, None, Counter()))
    assert [a["src"] for a in standalone(zeek, tmp_path, tagged, script).alarms] == [remote(2)]


def test_a_busy_crawler_stays_excused_until_it_scans(zeek, tmp_path):
    trace = Trace()
    crawl(trace, REMOTE, good=15000, bad=1500)
    ports(trace, REMOTE, 5000, start=300)
    (alarm,) = standalone(zeek, tmp_path, trace).alarms
    assert float(alarm["ts"]) > 1.7e9 + 300


@pytest.mark.parametrize(("kind", "flow_timeout"), [("tcp", 0), ("udp", 60)])
def test_the_notice_follows_the_threshold_within_ten_seconds(zeek, tmp_path, kind, flow_timeout):
    trace = Trace()
    with_heartbeat(trace, (step / 10 for step in range(800)))
    for step in range(25):
        if kind == "tcp":
            trace.probe(step / 100, REMOTE, SERVER, 1 + step)
        else:
            trace.datagram(step / 100, REMOTE, SERVER, (40000, 1 + step))
    script = "hook Notice::policy(n: Notice::Info) { print network_time(); }"
    noticed = float(standalone(zeek, tmp_path, trace, script).output) - 1.7e9
    assert noticed <= 0.24 + flow_timeout + 10


@pytest.mark.parametrize("workers", [0, 4])
def test_the_incident_keeps_counting(zeek, tmp_path, workers):
    trace = Trace()
    ports(trace, REMOTE, 30)
    for number in range(9000):
        outcome = "half-open" if number == 8000 else "silent"
        trace.probe(120 + number * 0.01, REMOTE, remote(number % 6000), 1 + number % 2000, outcome)
    logs = clustered(tmp_path, trace) if workers else standalone(zeek, tmp_path, trace)
    (row,) = logs.closed
    assert len(logs.notices()) == len(logs.alarms) == 1
    assert (row["probes"], row["local_hosts"]) == ("9030", "1")
    assert row["answered"] == f"{remote(2000)}:1/tcp"
    assert int(row["hosts"]) == pytest.approx(6001, rel=0.02)
    assert int(row["ports"]) == pytest.approx(2000, rel=0.02)


def test_a_scanner_that_returns_to_its_targets_is_counted_exactly(zeek, tmp_path):
    trace = Trace()
    for number in range(6000):
        host, port = local(number % (100 if number < 5000 else 120)), 1 + number // 100 % 7
        trace.probe(number * 0.02, REMOTE, host, port, "refused")
    (row,) = standalone(zeek, tmp_path, trace).closed
    assert (row["probes"], row["hosts"], row["ports"]) == ("6000", "120", "7")


def test_the_veto_holds_for_a_known_scanner(zeek, tmp_path):
    trace = Trace()
    ports(trace, REMOTE, 1500, gap=0.05)
    veto = "hook Muster::scan_policy(src: addr, dst: addr, p: port) { if ( p >= 2400/tcp ) break; }"
    (row,) = standalone(zeek, tmp_path, trace, veto).closed
    assert (row["probes"], int(row["ports"])) == ("1400", pytest.approx(1400, rel=0.02))


def test_the_veto_also_holds_for_a_known_scanner(zeek, tmp_path):
    trace = Trace()
    ports(trace, REMOTE, 30)
    for number in range(100):
        trace.probe(60 + number, REMOTE, local(number), 113 if number % 2 else 22)
    (row,) = standalone(zeek, tmp_path, trace, SETTINGS).closed
    assert row["probes"] == "80"
