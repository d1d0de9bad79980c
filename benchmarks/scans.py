"""What Muster adds to Zeek's CPU time on traffic that is all scans."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from zeek_muster.traffic.synth import Trace

from .attacks import Attacks, add_exempt_attacks
from .measure import Figure
from .network import local_host, remote_host
from .ratios import Case, Comparison

_LONG_SCANS, _HOSTS, _PORTS = 15, 250, 20
_SHORT_SCANS, _SHORT_PORTS = 200, 300
_RUNS = 1


def _long_scans(trace: Trace, attacks: Attacks, version: int) -> str:
    """Each lasts 100 s, so most probes come from a known scanner. Half of them are refused."""
    for scan in range(_LONG_SCANS):
        source, start = remote_host(scan, version), 100 * scan / _LONG_SCANS
        hosts = [local_host(scan * _HOSTS + host, version) for host in range(_HOSTS)]
        for probe in range(_HOSTS * _PORTS):
            port, host = divmod(probe, _HOSTS)
            outcome = "refused" if probe % 2 else "silent"
            trace.probe(start + probe * 0.02, source, hosts[host], 1 + port, outcome)
        attacks.add_scan(source, _HOSTS * _PORTS)
    return f"{_LONG_SCANS} long scans of {_HOSTS * _PORTS:,} probes"


def _short_scans(trace: Trace, attacks: Attacks, version: int) -> str:
    """The dearest case: each is over in 0.3 s, before its source is known as a scanner."""
    for scan in range(_SHORT_SCANS):
        source, host = remote_host(scan, version), local_host(scan, version)
        for port in range(1, _SHORT_PORTS + 1):
            trace.probe(scan * 0.25 + port * 0.001, source, host, port, "refused")
        attacks.add_scan(source, _SHORT_PORTS)
    return f"{_SHORT_SCANS} short scans of {_SHORT_PORTS} probes"


def _write(path: Path, add_scans: Callable[[Trace, Attacks, int], str], version: int) -> Case:
    trace, attacks = Trace(), Attacks()
    add_exempt_attacks(trace)
    what = add_scans(trace, attacks, version)
    trace.write(path)
    return Case(f"{what}, IPv{version}", attacks)


def run(scratch: Path) -> Iterator[Figure]:
    peer = [str(Path(each).resolve()) for each in os.environ.get("SIMPLE_SCAN", "").split()]
    if not peer:
        print("bro-simple-scan: skipped, since SIMPLE_SCAN is not set", flush=True)
    comparison, pcap = Comparison(scratch, peer), scratch / "scans.pcap"
    for version in (4, 6):
        case = _write(pcap, _long_scans, version)
        # With the scanners' rows left out of conn.log, it must be cheaper than Zeek alone.
        quiet = case._replace(what=f"{case.what}, quiet-scans", folder="quiet-scans", goal=0.999)
        yield from comparison.figures(pcap, _RUNS, case._replace(rivals_peer=True), quiet)
    for version in (4, 6):
        case = _write(pcap, _short_scans, version)
        yield from comparison.figures(pcap, _RUNS, case._replace(goal=1.30))
