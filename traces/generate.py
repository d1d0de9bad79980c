#!/usr/bin/env python3
"""Writes the seeds in this directory, or in the one named. The bytes are always the same."""

from __future__ import annotations

import hashlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "harness"))

from zeek_muster.capture.build import ACK, FIN, RST, SYN
from zeek_muster.traffic.planted import plant
from zeek_muster.traffic.synth import Trace, http_reply, http_request

# networks.cfg here makes 192.0.2.0/24 the only local network.
CLIENT, SERVER, REMOTE = "192.0.2.10", "192.0.2.80", "198.51.100.7"

ATTACKS = (b"/../../../../etc/motd", b"/../../../etc/passwd")


def _content(name: str, size: int) -> bytes:
    if name.endswith(".gif"):
        return b"GIF89a" + hashlib.shake_128(name.encode()).digest(size - 6)
    return (b"<html><p>Text of " + name.encode() + b".</p>\n" * size)[:size]


def paper() -> Trace:
    """One client browses six sites, meets two dead links, and twice asks for a system file."""
    trace = Trace()
    for visit in range(52):
        site, at = visit % 6, visit * 0.55
        connection = trace.connection(at, CLIENT, f"203.0.113.{10 + site}", 80).open(0.02)
        for name, size in ((f"/page{visit}.html", 7675), (f"/img/{visit}.gif", 2955)):
            request = http_request(name.encode(), f"site{site}.example.com")
            connection.request(request).wait(0.03)
            connection.reply(http_reply(200, _content(name, size + visit % 7 * 20))).client(ACK)
        connection.wait(1).close()
    trace.probe(5, CLIENT, "203.0.113.10", 8080, "refused")
    trace.probe(9, CLIENT, "203.0.113.16", 80)
    for index, target in enumerate(ATTACKS):
        trace.fetch(12 + 8 * index, CLIENT, f"203.0.113.{10 + index}", [target], 404)
    return trace


def port_scan() -> Trace:
    """300 ports of one host, of which two are open."""
    trace = Trace()
    for port in range(1, 301):
        outcome = "half-open" if port in (22, 80) else "refused"
        trace.probe(port * 0.002, REMOTE, SERVER, port, outcome)
    return trace


def address_scan() -> Trace:
    """Port 22 of 254 hosts, of which every tenth refuses."""
    trace = Trace()
    for host in range(1, 255):
        trace.probe(
            host * 0.01, REMOTE, f"192.0.2.{host}", 22, "silent" if host % 10 else "refused"
        )
    return trace


def innocent() -> Trace:
    """What a careless detector takes for an attack."""
    trace = Trace()
    sloppy = [b"/a/b/../img/x.gif", b"/../../../en/page.htm", b"/docs/passwd.html", b"/repo.git/"]
    trace.fetch(0, REMOTE, SERVER, sloppy, 200)
    trace.fetch(0, "2001:db8:1::7", "2001:db8:2::80", [b"/", b"/search?q=%2Fetc%2Fpasswd"], 200)
    for index in range(50):
        at, host = index * 0.1, f"192.0.2.{100 + index}"
        trace.connection(at, host, "198.51.100.20", 443).server(RST | ACK)
        trace.connection(at, host, "198.51.100.21", 443).server(SYN | ACK)
        trace.connection(at, "198.51.100.22", SERVER, 2000 + index).client(FIN | ACK)
        trace.datagram(at, "198.51.100.23", SERVER, (40000 + index, 33434 + index))
        trace.probe(index * 6, "198.51.100.24", SERVER, 8443)
    return trace


def monday() -> Trace:
    """Eight hours in which four things matter, amid thirty scanners."""
    trace = Trace()
    plant(trace, SERVER, "192.0.2.23")
    for scanner in range(30):
        for host in range(20):
            at, port = scanner * 900 + host, (23, 445, 3389)[scanner % 3]
            trace.probe(at, f"198.18.{scanner}.9", f"192.0.2.{100 + host}", port)
    for minute in range(480):
        trace.datagram(minute * 60, SERVER, "224.0.0.251", (5353, 5353))
    return trace


SEEDS = {
    "paper": paper,
    "port-scan": port_scan,
    "address-scan": address_scan,
    "innocent": innocent,
    "monday": monday,
}

if __name__ == "__main__":
    directory = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for seed_name, make in SEEDS.items():
        make().write(directory / f"{seed_name}.pcap")
