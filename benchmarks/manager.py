"""Alarms per CPU-second of the manager, in a real cluster that reads files."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from zeek_muster.traffic.synth import Trace

from .attacks import Attacks, add_exempt_attacks, sensitive_target
from .measure import Figure
from .network import SITE, load_exemptions, local_host, mixed_version, remote_host
from .revisions import BASELINE, CURRENT, source_trees

_SOURCES, _CONNECTIONS, _REQUESTS, _SERVERS = 10_000, 2, 5, 250
_ALARMS = _SOURCES * _CONNECTIONS * _REQUESTS
_PROJECT = Path(__file__).resolve().parents[1]
_BACKENDS = ("broker", "zeromq")


def _write_attacks(path: Path) -> Attacks:
    """200 new sources a second. Each goes on to another server a second later."""
    trace, attacks = Trace(), Attacks()
    add_exempt_attacks(trace)
    for number in range(_SOURCES * _CONNECTIONS):
        client, visit = divmod(number, _CONNECTIONS)
        version = mixed_version(client)
        source, server = remote_host(client, version), local_host(number % _SERVERS, version)
        targets = [sensitive_target(number * _REQUESTS + n) for n in range(_REQUESTS)]
        trace.fetch(client * 0.005 + visit, source, server, map(str.encode, targets))
        attacks.add_requests(source, targets)
    trace.write(path)
    return attacks


def _manager_seconds(tree: Path, pcap: Path, script: Path, home: Path) -> dict[str, float]:
    """By backend. A revision's scripts may work with no harness but its own."""
    job = {
        "pcap": str(pcap),
        "script": str(script),
        "local_nets": [str(net) for net in SITE.local],
        "alarms": _ALARMS,
        "backends": _BACKENDS,
    }
    command = [sys.executable, str(Path(__file__).with_name("run_cluster.py")), json.dumps(job)]
    environment = {**os.environ, "PYTHONPATH": str(tree / "harness")}
    home.mkdir()
    seconds: dict[str, float] = json.loads(
        subprocess.check_output(command, cwd=home, env=environment)
    )
    return seconds


def run(scratch: Path) -> Iterator[Figure]:
    pcap, exemptions = scratch / "attacks.pcap", load_exemptions(scratch)
    attacks, rates = _write_attacks(pcap), {}
    for name, tree in source_trees(scratch).items():
        home = scratch / name.replace(" ", "-")
        for backend, seconds in _manager_seconds(tree, pcap, exemptions, home).items():
            attacks.check(f"{name}, {backend}", home / backend)
            rates[name, backend] = _ALARMS / seconds
    for backend in _BACKENDS:
        yield Figure(
            f"alarms per manager CPU-second, {_SOURCES:,} sources, {backend}",
            rates[CURRENT, backend],
            at_least=50_000,
            baseline=rates.get((BASELINE, backend)),
        )
    keeping = scratch / "keeping.zeek"
    keeping.write_text(f'@load {exemptions}\nredef Muster::state_dir = "muster-state";\n')
    home = scratch / "keeping"
    for backend, seconds in _manager_seconds(_PROJECT, pcap, keeping, home).items():
        attacks.check(f"with state, {backend}", home / backend)
        ratio = seconds * rates[CURRENT, backend] / _ALARMS
        yield Figure(f"manager's CPU with state over without, {backend}", ratio, at_most=1.15)
