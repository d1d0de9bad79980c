"""Alarms by rule, and the difference between two runs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .detector import Alarm


@dataclass(frozen=True)
class RuleTotal:
    rule: str
    severity: str | None
    alarms: int
    sources: int
    # Alarms whose reply had a 2xx status.
    served: int
    example: str | None


@dataclass(frozen=True)
class ScanTotal:
    note: str
    rule: str | None
    side: str | None
    alarms: int
    sources: int
    # The source with the most probes.
    example: str


def _is_served(alarm: Alarm) -> bool:
    return (alarm.status or 0) // 100 == 2


def totals_by_rule(alarms: Iterable[Alarm]) -> list[RuleTotal]:
    """The most alarms first. A served request is the best example: it is a leak or a mistake."""
    groups: dict[tuple[str, str | None], list[Alarm]] = {}
    for alarm in alarms:
        if not alarm.is_scan:
            groups.setdefault((alarm.rule or alarm.note, alarm.severity), []).append(alarm)
    totals = [
        RuleTotal(
            *key,
            alarms=len(group),
            sources=len({alarm.src for alarm in group}),
            served=sum(map(_is_served, group)),
            example=max(group, key=_is_served).uri,
        )
        for key, group in groups.items()
    ]
    return sorted(totals, key=lambda total: (-total.alarms, total.rule))


def scan_totals(alarms: Iterable[Alarm]) -> list[ScanTotal]:
    """Local sources first, since those are mailed, and then the most alarms."""
    groups: dict[tuple[str, str | None, str | None], list[Alarm]] = {}
    for alarm in alarms:
        if alarm.is_scan:
            groups.setdefault((alarm.note, alarm.rule, alarm.side), []).append(alarm)
    totals = [
        ScanTotal(
            *key,
            alarms=len(group),
            sources=len({alarm.src for alarm in group}),
            example=max(group, key=lambda alarm: alarm.probes or 0).src,
        )
        for key, group in groups.items()
    ]
    return sorted(totals, key=lambda total: (total.side != "local", -total.alarms, total.note))


def only_in(alarms: list[Alarm], others: list[Alarm]) -> list[Alarm]:
    known = set(others)
    return [alarm for alarm in alarms if alarm not in known]
