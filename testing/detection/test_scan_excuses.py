"""Innocent traffic that looks like a scan, and scans that dress up as it."""

import random
import struct
import subprocess

import pytest

from support import SCRIPTS, TRACES, sizes
from support.logs import Logs
from support.scans import (
    COOKIE_ECHO,
    HOSTS,
    INIT,
    INIT_ACK,
    ordinary_hour,
    read,
    run_out,
    sctp_chunk,
    segment,
    visit,
)
from support.traffic import SERVER, remote, with_heartbeat
from zeek_muster.capture.build import ACK, FIN, PSH, RST, SYN
from zeek_muster.traffic.synth import Trace, packed

SETTINGS = """
redef Muster::check_health = F;
redef Muster::subnet_scan_thresholds += { [[2001:db8:7::5]/128] = 5 };
redef Muster::subnet_scan_threshold_list += { "2001:db8:8::5/128=5" };
"""


def device(number):
    return f"198.19.{254 + number // 250}.{1 + number % 250}"


def exchange(trace, at, client, server, ports):
    trace.datagram(at, client, server, ports)
    trace.datagram(at + 0.002, server, client, ports[::-1])


def innocents(trace, start):
    dice = random.Random(1)
    for n in range(20):
        at = start + n * 0.1
        # A firewall drops QUIC, and the browser falls back.
        trace.datagram(at, "203.0.113.40", HOSTS[n], (50000 + n, 443))
        visit(trace, at + 0.3, "203.0.113.40", HOSTS[n])
    for n in range(600):
        at = start + n * 0.05
        # Peer-to-peer clients, for which every second peer is there.
        if n % 2:
            visit(trace, at, "192.0.2.241", remote(n), 51413)
            exchange(trace, at, "192.0.2.242", remote(n), (6881, 20000 + n))
        else:
            trace.probe(at, "192.0.2.241", remote(n), 51413)
            trace.datagram(at, "192.0.2.242", remote(n), (6881, 20000 + n))
        # Answers to requests that were forged in the site's name, and a busy server's late FINs.
        trace.datagram(at, "203.0.113.41", dice.choice(HOSTS), (53, dice.randint(1, 65535)))
        segment(trace, at, "203.0.113.42", HOSTS[0], (443, dice.randint(1024, 65535)), FIN | ACK)
    for n in range(260):
        at = start + n * 0.01
        # Monitors, of which one polls only after it has pinged every device.
        for monitor, delay in (("192.0.2.243", 0.005), ("192.0.2.244", 60)):
            trace.ping(at, monitor, device(n), answered=True)
            exchange(trace, at + delay, monitor, device(n), (40000 + n, 161))
        # A load balancer's health checks.
        trace.connection(at, "192.0.2.245", device(n), 80).open().client(RST | ACK)
    for n in range(40):
        at = start + n * 0.1
        # A proxy that both checks its servers and uses them.
        visit(trace, at, "203.0.113.43", HOSTS[n])
        trace.connection(at + 1, "203.0.113.43", HOSTS[n], 443).open().client(RST | ACK)
        for hop in range(10):
            trace.datagram(at, "203.0.113.44", HOSTS[n], (40000 + hop, 33434 + hop))
        sctp_chunk(trace, at, "203.0.113.45", HOSTS[n], (2905, 2905), INIT)
        sctp_chunk(trace, at + 0.01, HOSTS[n], "203.0.113.45", (2905, 2905), INIT_ACK)
        sctp_chunk(trace, at + 0.02, "203.0.113.45", HOSTS[n], (2905, 2905), COOKIE_ECHO)
        for ends in (("203.0.113.46", HOSTS[n]), (HOSTS[n], "203.0.113.46")):
            trace.add(at, *map(packed, ends), 115, bytes(20))


def scanners(trace, start):
    """Returns the probes of each source. No two send at the same time, as decoys do."""
    expected = {}

    def scan(ports, send, source=None):
        source = source or f"198.51.100.{len(expected) + 1}"
        for number, port in enumerate(ports):
            send(start + 2 * len(expected) + number * 0.001, source, port)
        expected[source] = len(ports)

    def tcp(flags, from_port=40000, payload=b"", refused=True):
        return lambda at, source, port: segment(
            trace, at, source, SERVER, (from_port or 34000 + port, port), flags, payload, refused
        )

    def udp(from_port, payload):
        return lambda at, src, port: trace.datagram(at, src, SERVER, (from_port, port), payload)

    def forged_ack(at, source, port):
        trace.connection(at, source, SERVER, port).client(SYN).client(ACK)

    def forged_ack_refused(at, source, port):
        trace.connection(at, source, SERVER, port).client(SYN).client(ACK).server(RST | ACK)

    def connect(at, source, port):
        trace.connection(at, source, SERVER, port).open().client(RST | ACK)

    def fin_with_own_ports(at, source, port):
        ports = 34000 + port, port
        segment(trace, at, source, SERVER, ports, FIN, struct.pack("!HH", *ports), refused=True)

    def after_ftp(at, source, port):
        if port == 2000:
            visit(trace, at - 1, source, SERVER, 21)
        trace.probe(at, source, SERVER, port, "refused")

    def refused(at, source, port):
        trace.probe(at, source, "2001:db8:2::80", port, "refused")

    low, high, many = range(100, 140), range(1100, 1140), range(1100, 1400)
    scan(high, tcp(SYN, payload=bytes(8)))
    scan(high, tcp(SYN | FIN))
    scan(high, tcp(ACK))
    scan(high, tcp(FIN | ACK))
    scan(high, tcp(PSH | ACK, payload=bytes(8)))
    scan(high, fin_with_own_ports)
    scan(low, tcp(ACK, from_port=None))
    scan(low, tcp(ACK, from_port=80))
    scan(many, tcp(ACK, from_port=None))
    scan(many, tcp(ACK, from_port=8080))
    scan(many, tcp(SYN, from_port=20))
    scan(low, udp(53, b"x"))
    scan(high, udp(123, b""))
    scan(many, udp(53, b"x"))
    scan(high, connect)
    scan(range(2000, 3000), after_ftp)
    scan(high, lambda at, source, port: sctp_chunk(trace, at, source, SERVER, (9, port), INIT))
    scan(range(140, 180), lambda at, src, n: trace.add(at, packed(src), packed(SERVER), n, b""))
    scan(range(1, 6), refused, "2001:db8:7::5")
    scan(range(1, 6), refused, "2001:db8:8::5")
    # Last, since a worker that sees only these takes its capture for one-sided.
    start += 30
    scan(high, forged_ack_refused)
    scan(low, forged_ack)
    scan(many, forged_ack)
    return expected


@pytest.mark.parametrize(
    ("workers", "compiled"),
    [
        (0, False),
        *(pytest.param(*case, marks=pytest.mark.soak) for case in ((0, True), (4, False))),
    ],
)
def test_every_excuse_has_a_bound(zeek, tmp_path, monkeypatch, workers, compiled):
    if compiled:
        monkeypatch.setenv("ZEEK_ZAM", "1")
    trace = ordinary_hour(Trace())
    innocents(trace, 3600)
    expected = scanners(trace, 3700)
    logs = read(zeek, tmp_path, run_out(trace, 3600), workers, SETTINGS)
    assert sorted(notice["src"] for notice in logs.notices()) == sorted(expected)
    assert {row["src"]: int(row["probes"]) for row in logs.closed} == expected
    assert {alarm["technique"] for alarm in logs.alarms} == {"T1595.001"}


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_local_scanners_are_not_taken_for_monitors_or_peers(zeek, tmp_path, workers):
    trace = Trace()
    for n in range(260):
        trace.ping(n * 0.01, "192.0.2.241", device(n), answered=True)
    for n in range(600):
        trace.probe(n * 0.01, "192.0.2.242", remote(n), 3389, "silent" if n % 10 else "connected")
    logs = read(zeek, tmp_path, run_out(trace, 0), workers, SETTINGS)
    found = sorted((alarm["src"], alarm["technique"]) for alarm in logs.alarms)
    assert found == [("192.0.2.241", "T1046"), ("192.0.2.242", "T1046")]


def test_a_scan_is_reported_under_zam(zeek, tmp_path):
    scan = ["-r", TRACES / "port-scan.pcap", SCRIPTS / "detectors" / "scans", TRACES / "site.zeek"]
    subprocess.run([zeek.binary, "-b", "-O", "ZAM", *scan], cwd=tmp_path, check=True)
    assert Logs(tmp_path).notes == ["Port_Scan"]


def test_a_notice_counts_no_more_ports_than_probes(zeek, tmp_path):
    trace = Trace()
    for port in range(1, 1001):
        trace.probe(port * 0.001, remote(1), SERVER, port, "refused")
    (notice,) = read(
        zeek, tmp_path, with_heartbeat(trace, (n / 10 for n in range(200))), 0
    ).notices()
    assert notice["n"] == "1000" and "on 1000 ports" in notice["msg"]


def test_a_configuration_file_can_give_a_subnet_its_threshold(zeek, tmp_path):
    (tmp_path / "config").write_text("Muster::subnet_scan_threshold_list 198.18.0.0/24=5\n")
    trace = Trace()
    for port in range(1, 6):
        for source in (remote(1), remote(300)):
            trace.probe(port, source, SERVER, port, "refused")
    script = f"""
        redef Config::config_files += {{ "{tmp_path}/config" }};
        event zeek_init() {{ suspend_processing(); }}
        event Input::end_of_data(name: string, source: string) {{ continue_processing(); }}
    """
    alarms = read(zeek, tmp_path, run_out(trace, 0), 0, script).alarms
    assert [(alarm["src"], alarm["rule"]) for alarm in alarms] == [(remote(1), "subnet")]
