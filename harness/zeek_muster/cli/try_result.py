"""The result of zeek-muster try, as text and as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, astuple
from typing import Any

from ..config.findings import as_json
from ..tuning.detector import Alarm, Outcome
from ..tuning.log_file import LogFile
from ..tuning.rehearsal import Rehearsal
from ..tuning.summary import only_in, scan_totals, totals_by_rule
from ..words import counted, utc
from .display import Cells, aligned

FORMAT = 1
_EXAMPLE_LENGTH = 60
_MOST_LISTED = 20


def read_text(requests: int, connections: int) -> str:
    read = [counted(requests, "request")] if requests or not connections else []
    return " and ".join(read + [counted(connections, "connection")] * bool(connections))


def _as_json(outcome: Outcome) -> dict[str, Any]:
    return {
        "rule_files": outcome.rule_files,
        "exemption_files": outcome.exemption_files,
        "findings": list(map(as_json, outcome.findings)),
        "rules": list(map(asdict, totals_by_rule(outcome.alarms))),
        "scans": list(map(asdict, scan_totals(outcome.alarms))),
        "notices": outcome.notices,
        "exempted": outcome.exempted,
        "alarms": list(map(vars, outcome.alarms)),
    }


def _shortened(text: str | None) -> str | None:
    return text if len(text or "") <= _EXAMPLE_LENGTH else f"{text:.{_EXAMPLE_LENGTH - 3}}..."


def _request_table(alarms: list[Alarm], each_one: bool) -> list[str]:
    rows: list[Cells]
    if each_one:
        rows = [("time", "src", "rule", "status", "line", "uri")]
        for alarm in alarms:
            when, place = utc(alarm.ts), alarm.file and f"{alarm.file}:{alarm.line}"
            status = alarm.status and str(alarm.status)
            rows.append((when, alarm.src, alarm.rule or alarm.note, status, place, alarm.uri))
    else:
        rows = [("rule", "severity", "alarms", "sources", "served", "example")]
        for t in totals_by_rule(alarms):
            rows.append((t.rule, t.severity, t.alarms, t.sources, t.served, _shortened(t.example)))
    return [*aligned(rows), ""] if alarms else []


def _scan_table(alarms: list[Alarm], each_one: bool) -> list[str]:
    rows: list[Cells]
    if each_one:
        rows = [("time", "src", "side", "scan", "rule", "probes", "hosts", "ports")]
        for a in alarms:
            note = a.note.removeprefix("Muster::")
            rows.append((utc(a.ts), a.src, a.side, note, a.rule, a.probes, a.hosts, a.ports))
    else:
        rows = [("scan", "rule", "side", "alarms", "sources", "example")]
        for t in scan_totals(alarms):
            note = t.note.removeprefix("Muster::")
            rows.append((note, t.rule, t.side, t.alarms, t.sources, t.example))
    return [*aligned(rows), ""] if alarms else []


def alarm_tables(alarms: list[Alarm], each_one: bool) -> list[str]:
    of_requests = _request_table([alarm for alarm in alarms if not alarm.is_scan], each_one)
    return of_requests + _scan_table([alarm for alarm in alarms if alarm.is_scan], each_one)


def rehearsal_lines(result: Rehearsal, each_one: bool) -> Iterator[str]:
    urgent = [(utc(each.ts), each.summary) for each in result.urgent]
    blocks = [(utc(each.ts), each.prefix, each.summary) for each in result.blocks]
    for header, rows in ((("time", "urgent"), urgent), (("time", "blocked", "for"), blocks)):
        shown = rows[: None if each_one else _MOST_LISTED]
        yield from ["", *aligned([header, *shown])] if rows else []
        yield from [f"and {len(rows) - len(shown):,} more; --all lists them"] * (shown != rows)
    days = [("day", "urgent", "mails", "in summaries", "blocks"), *map(astuple, result.days)]
    yield from (
        ["", *aligned(days)] if result.days else ["It would have mailed and blocked nothing."]
    )
    if result.proposed_exemptions:
        yield from ("", "These local hosts keep coming up. Exempt those that you know:")
        yield from result.proposed_exemptions.expandtabs(1).splitlines()


def totals(outcome: Outcome, connections: int) -> Iterator[str]:
    sources = len({alarm.src for alarm in outcome.alarms})
    alarms = f"{counted(len(outcome.alarms), 'alarm')} from {counted(sources, 'source')}"
    yield f"{alarms} in {read_text(outcome.requests, connections)}"
    notices = (f"{n:,} {note.removeprefix('Muster::')}" for note, n in outcome.notices.items())
    yield f"notices: {', '.join(notices) or 'none'}"
    if outcome.requests or not connections:
        yield f"rules: {', '.join(['built-in', *outcome.rule_files])}"
    if outcome.exemption_files:
        yield f"exemptions: {', '.join(outcome.exemption_files)}"
    for place, matches in outcome.exempted.items():
        yield f"exempted by {place}: {matches:,}"
    yield from map(str, outcome.findings)


def comparison(runs: list[Outcome], connections: int, each_one: bool) -> Iterator[str]:
    old, new = runs
    for verb, alarms, others in (("add", new, old), ("remove", old, new)):
        changed = only_in(alarms.alarms, others.alarms)
        yield f"The new files {verb} {counted(len(changed), 'alarm')}."
        yield from alarm_tables(changed, each_one) or [""]
    for title, run in zip(("Before:", "After:"), runs):
        yield title
        yield from (f"  {line}" for line in totals(run, connections))


def print_json(
    runs: list[Outcome], rehearsals: list[Rehearsal], connections: int, logs: list[LogFile]
) -> None:
    result = {
        "format": FORMAT,
        "requests": runs[0].requests,
        "connections": connections,
        "skipped": [asdict(each) for log in logs for each in log.skipped.values()],
        "cut_off": [log.name for log in logs if log.cut_off_after is not None],
        **_as_json(runs[0]),
        **asdict(rehearsals[0]),
    }
    if len(runs) > 1:
        old, new = (outcome.alarms for outcome in runs)
        result["new"] = {**_as_json(runs[1]), **asdict(rehearsals[1])}
        result["added"] = list(map(vars, only_in(new, old)))
        result["removed"] = list(map(vars, only_in(old, new)))
    print(json.dumps(result))
