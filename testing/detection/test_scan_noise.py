"""Innocent hosts on a bad day, and scans that hide in noise or behind a source port."""

import random

import pytest

from support import sizes
from support.scans import (
    HOSTS,
    HOUR,
    SERVERS,
    UNUSED,
    ordinary_hour,
    read,
    run_out,
    scattered,
    segment,
    visit,
)
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from zeek_muster.capture.build import ACK, FIN, SYN
from zeek_muster.traffic.synth import EPOCH, Trace

SETTINGS = "redef Muster::check_health = F;"
RESOLVER, NAT = "192.0.2.241", "192.0.2.242"
REPLY = bytes(40)


def device(number):
    return f"198.19.{254 + number // 250}.{1 + number % 250}"


def exchange(trace, at, client, server, ports, request=True, reply=True):
    if request:
        trace.datagram(at, client, server, ports, REPLY)
    if reply:
        trace.datagram(at + 0.02, server, client, ports[::-1], REPLY)


def found(logs):
    return {alarm["src"]: alarm["rule"] for alarm in logs.alarms}


def dhcp_server(trace, dice):
    for n in range(300):
        trace.datagram(n * 6, "0.0.0.0", "255.255.255.255", (68, 67), bytes(240))
        trace.datagram(n * 6 + 0.01, "192.0.2.243", device(n), (67, 68), bytes(240))


def tunnel_endpoint(trace, dice):
    for n in range(260):
        trace.datagram(n, "192.0.2.244", device(n), (dice.randrange(49152, 65536), 4789))
        trace.datagram(n + 0.01, device(n), "192.0.2.244", (dice.randrange(49152, 65536), 4789))


def mesh_vpn(trace, dice):
    for n in range(500):
        exchange(trace, n * 0.1, "192.0.2.245", remote(n), (41641, 41641), reply=n % 5 == 0)


def resolver_with_a_second_link(trace, dice):
    for n in range(3000):
        ports = dice.randrange(1024, 65536), 53
        exchange(trace, n * 0.1, RESOLVER, remote(n), ports, reply=n % 5 > 0)


def monitor_behind_a_firewall(trace, dice):
    for minute in range(10):
        for n in range(60):
            visit(trace, n * 0.1, "203.0.113.60", device(n))
            trace.probe(HOUR / 2 + minute * 60 + n * 0.1, "203.0.113.60", device(n), 443)


def stun_with_capture_loss(trace, dice):
    for n in range(3000):
        ports = dice.randrange(1024, 32768), 3478
        exchange(trace, n * 0.5, NAT, "203.0.113.61", ports, request=dice.random() > 0.01)


def late_answers(trace, dice):
    for n in range(600):
        segment(trace, n * 0.1, "203.0.113.62", NAT, (443, 20000 + n), FIN | ACK)
        trace.datagram(n * 0.1, "203.0.113.63", NAT, (53, 20000 + n))
        trace.datagram(n * 0.1, "203.0.113.64", NAT, (53, 1024 + n), REPLY)


def pings_in_transit(trace, dice):
    for n in range(40):
        trace.ping(n, "203.0.113.65", remote(n), answered=True)
        trace.ping(n, "2001:db8:5::1", f"2001:db8:6::{n + 1}", answered=True)


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_innocent_hosts_are_not_accused(zeek, tmp_path, workers):
    trace = ordinary_hour(ordinary_hour(Trace(), -HOUR))
    for innocent in (
        *(dhcp_server, tunnel_endpoint, mesh_vpn, resolver_with_a_second_link),
        *(monitor_behind_a_firewall, stun_with_capture_loss, late_answers, pings_in_transit),
    ):
        innocent(trace, random.Random(1))
    for step, host in enumerate(UNUSED[:4]):
        trace.probe(step, REMOTE, host, 22)
    assert found(read(zeek, tmp_path, run_out(trace, HOUR), workers, SETTINGS)) == {REMOTE: "early"}


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_five_minutes_without_an_uplink(zeek, tmp_path, workers):
    """Each fails at far more new targets than it had reached. A scan inside goes on meanwhile."""
    dice, trace = random.Random(1), Trace()
    for n in range(3000):
        at, is_up = n * 0.11, n < 300
        host6, server6 = f"2001:db8:ffff::{1 + n % 5}", f"2001:db8:9::{n + 1:x}"
        exchange(trace, at, RESOLVER, remote(n), (dice.randrange(1024, 65536), 53), reply=is_up)
        for client, server in ((NAT, remote(5000 + n)), (host6, server6)):
            trace.probe(at, client, server, 443, "connected" if is_up else "silent")
    for n in range(250):
        trace.probe(100 + n * 0.1, "192.0.2.246", device(n), 445)
    logs = read(zeek, tmp_path, run_out(trace, 330), workers, SETTINGS)
    # Workers read the whole scan from their files before a proxy decides.
    assert found(logs) in [{"192.0.2.246": rule} for rule in ("sweep", "pairs")[: 1 + workers]]


def test_a_flood_ends(zeek, tmp_path):
    trace = ordinary_hour(Trace())
    for n in range(6000):
        trace.probe(HOUR + n / 5000, remote(70000 + n), UNUSED[0], 80)
    for n in range(1000):
        for host in UNUSED[:19]:
            trace.probe(HOUR + 70 + n * 0.15, scattered(n), host, 1000 + n)
    logs = read(zeek, tmp_path, run_out(trace, HOUR + 220), 0, SETTINGS)
    assert set(found(logs)) == {scattered(n) for n in range(1000)}


def test_forged_handshakes_do_not_turn_udp_detection_off(zeek, tmp_path):
    trace = ordinary_hour(Trace())
    for n in range(200):
        trace.connection(1000 + n * 0.1, "203.0.113.66", HOSTS[n % 8], 81).client(SYN).client(ACK)
    for n in range(30):
        trace.datagram(1005 + n * 0.1, REMOTE, SERVER, (40000, 100 + n))
    assert found(read(zeek, tmp_path, trace, 0, SETTINGS)) == {REMOTE: "pairs"}


@pytest.mark.parametrize(("burst", "gap"), [(100, 17 * 60), (1, HOUR)])
def test_a_source_port_hides_no_slow_sweep(zeek, tmp_path, burst, gap):
    trace = Trace()
    for n, host in enumerate(UNUSED[: max(22, 2 * burst)]):
        at = n // burst * gap + n * 0.01
        trace.connection(at, "203.0.113.20", host, 3389, client_port=20).client(SYN)
        trace.datagram(at, "203.0.113.53", host, (53, 1900), REPLY)
        with_heartbeat(trace, (at + 10, at + 20))
    assert set(found(read(zeek, tmp_path, trace, 0, SETTINGS))) == {"203.0.113.20", "203.0.113.53"}


def test_the_order_of_a_table_does_not_decide_on_a_slow_sweep(zeek, tmp_path):
    """Each has just the probes that it takes, and Zeek goes through them in a random order."""
    sources, trace = [scattered(number) for number in range(50)], Trace()
    for hour in range(22):
        for number, source in enumerate(sources):
            trace.datagram(hour * HOUR, source, UNUSED[4 * number + hour], (53, 1900), REPLY)

        with_heartbeat(trace, (hour * HOUR + 10, hour * HOUR + 20))
    assert set(found(read(zeek, tmp_path, trace, 0, SETTINGS))) == set(sources)


def test_a_local_bot_that_never_succeeds(zeek, tmp_path):
    trace = Trace()
    for n in range(120):
        for port in (23, 81):
            trace.probe(n * 30, "192.0.2.247", remote(n), port)
        trace.probe(n * 30, "192.0.2.248", remote(n), 443, "silent" if n else "connected")
    assert found(read(zeek, tmp_path, trace, 0, SETTINGS)) == {"192.0.2.247": "sweep"}


def three_probes(trace, at, source, targets):
    for step, (host, port) in enumerate(targets):
        trace.probe(at + step, source, host, port)


def test_the_noise_at_one_host_is_no_campaign(zeek, tmp_path):
    dice, trace = random.Random(1), ordinary_hour(Trace())
    for n in range(500):
        at = HOUR + n if n < 80 else HOUR + 1000 + n * 60
        ports = dice.sample(range(1000, 60000), 3)
        three_probes(trace, at, scattered(n), [(SERVERS[0], port) for port in ports])
        three_probes(trace, n * 60, scattered(500 + n), [(SERVERS[0], port) for port in ports])
    assert not read(zeek, tmp_path, run_out(trace, 10 * HOUR), 0, SETTINGS).incidents


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_a_campaign_stands_out_from_the_bots_on_its_port_and_ends(zeek, tmp_path, workers):
    dice, trace = random.Random(1), Trace()
    for n in range(2000):
        port = dice.choice((22, 22, 23, 23, 23, 80, 445, 3389))
        targets = [(host, port) for host in dice.sample(UNUSED, 3)]
        three_probes(trace, dice.uniform(0, 8 * HOUR), scattered(n), targets)
    sources = {scattered(2000 + n) for n in range(200)}
    for source in sorted(sources):
        targets = [(host, 22) for host in dice.sample(UNUSED, 3)]
        three_probes(trace, 3 * HOUR + dice.uniform(0, 300), source, targets)
    logs = read(zeek, tmp_path, run_out(trace, 8 * HOUR), workers, SETTINGS)
    (notice,) = logs.notices()
    assert notice["p"] == "22" and 3 * HOUR <= float(notice["ts"]) - EPOCH <= 3 * HOUR + 300
    assert 190 <= int(notice["msg"].split()[0]) <= 260
    assert {row["reason"] for row in logs.closed} == {"idle"}


def test_udp_scanners_that_are_each_reported_are_no_campaign_too(zeek, tmp_path):
    """Their probes are judged a minute after they were sent."""
    trace, sources = Trace(), [f"203.0.113.{1 + n}" for n in range(40)]
    for n, source in enumerate(sources):
        for step, host in enumerate(random.Random(n).sample(UNUSED, 30)):
            trace.datagram(n + step / 2, source, host, (40000, 161))
    logs = read(zeek, tmp_path, with_heartbeat(trace, range(900)), 0, SETTINGS)
    assert found(logs) == dict.fromkeys(sources, "sweep") and len(logs.alarms) == 40


def test_neighbours_that_ping_dead_servers_are_no_campaign(zeek, tmp_path):
    trace = ordinary_hour(Trace())
    for n in range(50):
        for server in random.Random(n).sample(SERVERS, 3):
            trace.ping(HOUR + n, f"203.0.113.{1 + n}", server)
    assert not read(zeek, tmp_path, run_out(trace, HOUR + 300), 0, SETTINGS).alarms


@pytest.mark.parametrize(("sources", "notices"), [(59, 0), (60, 1)])
def test_sixty_scattered_sources_are_a_campaign(zeek, tmp_path, sources, notices):
    dice, trace = random.Random(1), Trace()
    for n in range(sources):
        three_probes(trace, n, scattered(n), [(host, 22) for host in dice.sample(UNUSED, 3)])
    logs = read(zeek, tmp_path, run_out(trace, 60), 0, SETTINGS)
    assert logs.notes == ["Distributed_Scan"] * notices


def test_a_scan_that_takes_a_new_48_for_each_probe(zeek, tmp_path):
    trace = Trace()
    for n in range(200):
        trace.probe(n, f"2001:db8:{n + 1:x}::1", f"2001:db8:ffff::{n + 1:x}", 22)
    (notice,) = read(zeek, tmp_path, run_out(trace, 200), 0, SETTINGS).notices()
    assert notice["msg"].startswith("200 sources in 2001:db8::/32 ")
