"""The attacks in a benchmark's traffic, and the check that Muster reported exactly those."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from zeek_muster.traffic.synth import Trace
from zeek_muster.zeek_logs import ALARM_LOG, read_log

from .network import EXEMPT_SCANNER, local_host

_Key = TypeVar("_Key")

_SCAN = "a scan"
_SCAN_NOTES = {"Muster::Address_Scan", "Muster::Port_Scan", "Muster::Mixed_Scan"}

_SENSITIVE = (
    "/app{}/.env",
    "/src{}/.git/config",
    "/blog{}/wp-config.php.bak",
    "/files{}/../../../etc/passwd",
    "/home{}/.aws/credentials",
)


def sensitive_target(number: int) -> str:
    """Five built-in rules take turns, and no two numbers give the same path."""
    return _SENSITIVE[number % len(_SENSITIVE)].format(number)


def add_exempt_attacks(trace: Trace) -> None:
    """These alarm if the exemptions are not in force, which fails the check."""
    for version, source in EXEMPT_SCANNER.items():
        server = local_host(0, version)
        trace.fetch(0, source, server, [b"/ipv%d/.env" % version])
        for port in range(1, 41):
            trace.probe(port * 0.001, source, server, port, "refused")


def check_reporter(name: str, logs: Path) -> None:
    for row in read_log(logs / "reporter.log"):
        if row["level"] != "Reporter::INFO":
            raise RuntimeError(f"{name}: {row['message']}")


@dataclass(frozen=True)
class Attacks:
    # By source, and by request target or _SCAN.
    alarms: Counter[tuple[str, str]] = field(default_factory=Counter)
    # By source.
    probes: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: Attacks) -> Attacks:
        return Attacks(self.alarms + other.alarms, self.probes + other.probes)

    def add_requests(self, source: str, targets: Iterable[str]) -> None:
        self.alarms.update((source, target) for target in targets)

    def add_scan(self, source: str, probes: int) -> None:
        self.alarms[source, _SCAN] += 1
        self.probes[source] += probes

    def check(self, name: str, logs: Path) -> None:
        """Skipping an alarm, a count or a notice must not pass for speed."""
        check_reporter(name, logs)
        alarms = (
            (row["src"], _SCAN if row["note"] in _SCAN_NOTES else row["uri"])
            for row in read_log(logs / ALARM_LOG)
        )
        _compare(f"{name}: alarms", Counter(alarms), self.alarms)

        by_source = Counter(source for source, _ in self.alarms.elements())
        # An incident that is kept for the next run has no closing row.
        final = {row["id"]: row for row in read_log(logs / "muster_incident.log")}.values()
        _compare(
            f"{name}: incidents, with their alarms and probes",
            Counter((row["src"], int(row["alarms"]), int(row["probes"])) for row in final),
            Counter((source, count, self.probes[source]) for source, count in by_source.items()),
        )

        notes = {*_SCAN_NOTES, "Muster::Sensitive_URL"}
        notices = (row["src"] for row in read_log(logs / "notice.log") if row["note"] in notes)
        _compare(f"{name}: notices", Counter(notices), Counter(by_source.keys()))


def _compare(what: str, found: Counter[_Key], expected: Counter[_Key]) -> None:
    faults = [
        f"{sum(keys.values()):,} {fault}, such as {next(iter(keys))}"
        for fault, keys in (("missing", expected - found), ("unexpected", found - expected))
        if keys
    ]
    if faults:
        raise RuntimeError(f"{what}: {'; '.join(faults)}")
