"""zeek-muster try"""

from __future__ import annotations

import json
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from ..cluster.zeek import Zeek, find_zeek
from ..config.findings import as_json, printable
from ..config.rule_files import named_files
from ..errors import InputError
from ..tuning.detector import Alarm, Outcome, detect, detect_scans
from ..tuning.flow import Flow
from ..tuning.flow_timeline import FlowTimeline
from ..tuning.log_file import LogFile
from ..tuning.setup import Setup
from ..tuning.summary import only_in, scan_totals, totals_by_rule
from ..tuning.timeline import Timeline
from ..weblogs.patterns import Pattern, read_patterns
from ..weblogs.request import Request
from .display import ProgressLines, aligned, print_lines
from .tuning import scratch_timeline, setup_from, with_files

FORMAT = 1
_EXAMPLE_LENGTH = 60


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _requests_among(
    entries: Iterable[tuple[int, Request | Flow]], flows: FlowTimeline
) -> Iterator[tuple[int, Request]]:
    """The others go to `flows`."""
    for line, entry in entries:
        if isinstance(entry, Flow):
            flows.add(entry)
        else:
            yield line, entry


def _read(
    paths: list[Path],
    patterns: list[Pattern],
    timeline: Timeline,
    flows: FlowTimeline,
    progress: ProgressLines,
) -> list[LogFile]:
    """A file that is named twice is read once."""
    logs = []
    for path in {path.resolve(): path for path in paths}.values():
        log, size = LogFile(path, patterns), path.stat().st_size if path.is_file() else 0
        stage = printable(f"reading {log.name[-60:]}")
        entries = log.entries(partial(progress.show, stage, total=size))
        timeline.add(log.name, _requests_among(entries, flows))
        logs.append(log)
    if not timeline.requests and not flows.connections:
        raise InputError(
            f"{paths[0]}: no request, login or connection was found; name a log with some"
        )
    return logs


def _with_local_nets(setup: Setup, flows: FlowTimeline, path: Path) -> Setup:
    """Scans are judged by what is local. A script that --load names may say so itself."""
    if setup.local_nets:
        return setup
    if marked := flows.marked_local():
        return setup.with_only_local(marked)
    if setup.scripts:
        return setup
    raise InputError(f"{path}: does not tell which networks are local; add --local 192.0.2.0/24")


def _detect(
    zeek: Zeek,
    setup: Setup,
    timeline: Timeline,
    flows: FlowTimeline,
    directory: Path,
    progress: ProgressLines,
) -> Outcome:
    """Each kind has a run of its own: a request is no second success of its connection."""

    def shown(total: int, noun: str) -> Callable[[int], None]:
        stage = f"trying the {directory.name} rules on {_counted(total, noun)}"
        return lambda done: progress.show(stage, done, total, at_once=done in (0, total))

    directory.mkdir()
    runs = []
    if timeline.requests:
        show = shown(timeline.requests, "request")
        runs.append(detect(zeek, setup, timeline, directory / "requests", show))
    if flows.connections:
        show = shown(flows.connections, "connection")
        runs.append(detect_scans(zeek, setup, flows, directory / "connections", show))
    return sum(runs[1:], runs[0])


def _warnings(logs: list[LogFile]) -> Iterator[str]:
    for log in logs:
        if log.format and log.format.flaw:
            yield f"{log.name}: {log.format.flaw}"
        for each in log.skipped.values():
            yield f"{log.name}:{each.first_line}: skipped lines that {each.reason}: {each.lines:,}"
        if log.cut_off_after is not None:
            yield f"{log.name}: is cut off or damaged after line {log.cut_off_after:,}"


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


def _when(alarm: Alarm) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(alarm.ts))


def _request_table(alarms: list[Alarm], each_one: bool) -> list[str]:
    rows: list[tuple[object, ...]]
    if each_one:
        rows = [("time", "src", "rule", "status", "line", "uri")]
        for alarm in alarms:
            when, place = _when(alarm), alarm.file and f"{alarm.file}:{alarm.line}"
            status = alarm.status and str(alarm.status)
            rows.append((when, alarm.src, alarm.rule or alarm.note, status, place, alarm.uri))
    else:
        rows = [("rule", "severity", "alarms", "sources", "served", "example")]
        for t in totals_by_rule(alarms):
            rows.append((t.rule, t.severity, t.alarms, t.sources, t.served, _shortened(t.example)))
    return [*aligned(rows), ""] if alarms else []


def _scan_table(alarms: list[Alarm], each_one: bool) -> list[str]:
    rows: list[tuple[object, ...]]
    if each_one:
        rows = [("time", "src", "side", "scan", "rule", "probes", "hosts", "ports")]
        for a in alarms:
            note = a.note.removeprefix("Muster::")
            rows.append((_when(a), a.src, a.side, note, a.rule, a.probes, a.hosts, a.ports))
    else:
        rows = [("scan", "rule", "side", "alarms", "sources", "example")]
        for t in scan_totals(alarms):
            note = t.note.removeprefix("Muster::")
            rows.append((note, t.rule, t.side, t.alarms, t.sources, t.example))
    return [*aligned(rows), ""] if alarms else []


def _table(alarms: list[Alarm], each_one: bool) -> list[str]:
    of_requests = _request_table([alarm for alarm in alarms if not alarm.is_scan], each_one)
    return of_requests + _scan_table([alarm for alarm in alarms if alarm.is_scan], each_one)


def _totals(outcome: Outcome, connections: int) -> Iterator[str]:
    sources = len({alarm.src for alarm in outcome.alarms})
    alarms = f"{_counted(len(outcome.alarms), 'alarm')} from {_counted(sources, 'source')}"
    read = [_counted(outcome.requests, "request")] if outcome.requests or not connections else []
    read += [_counted(connections, "connection")] if connections else []
    yield f"{alarms} in {' and '.join(read)}"
    notices = (f"{n:,} {note.removeprefix('Muster::')}" for note, n in outcome.notices.items())
    yield f"notices: {', '.join(notices) or 'none'}"
    if outcome.requests or not connections:
        yield f"rules: {', '.join(['built-in', *outcome.rule_files])}"
    if outcome.exemption_files:
        yield f"exemptions: {', '.join(outcome.exemption_files)}"
    for place, matches in outcome.exempted.items():
        yield f"exempted by {place}: {matches:,}"
    yield from map(str, outcome.findings)


def _comparison(runs: list[Outcome], connections: int, each_one: bool) -> Iterator[str]:
    old, new = runs
    for verb, alarms, others in (("add", new, old), ("remove", old, new)):
        changed = only_in(alarms.alarms, others.alarms)
        yield f"The new files {verb} {_counted(len(changed), 'alarm')}."
        yield from _table(changed, each_one) or [""]
    for title, run in zip(("Before:", "After:"), runs):
        yield title
        yield from (f"  {line}" for line in _totals(run, connections))


def _print_json(runs: list[Outcome], connections: int, logs: list[LogFile]) -> None:
    result = {
        "format": FORMAT,
        "requests": runs[0].requests,
        "connections": connections,
        "skipped": [asdict(each) for log in logs for each in log.skipped.values()],
        "cut_off": [log.name for log in logs if log.cut_off_after is not None],
        **_as_json(runs[0]),
    }
    if len(runs) > 1:
        old, new = (outcome.alarms for outcome in runs)
        result["new"] = _as_json(runs[1])
        result["added"] = list(map(vars, only_in(new, old)))
        result["removed"] = list(map(vars, only_in(old, new)))
    print(json.dumps(result))


def main(options: Namespace) -> int:
    zeek = find_zeek()
    setups = {"current": setup_from(options, zeek)}
    if options.new_rules or options.new_exemptions:
        setups["new"] = with_files(setups["current"], options.new_rules, options.new_exemptions)
    files = named_files(options.patterns) if options.patterns else setups["current"].site.patterns
    patterns, problems = read_patterns(map(str, files))
    for place, problem in problems.items():
        raise InputError(f"{place}: {problem}")
    with ExitStack() as stack:
        scratch, timeline = stack.enter_context(scratch_timeline(options))
        flows = stack.enter_context(closing(FlowTimeline(scratch)))
        progress = stack.enter_context(closing(ProgressLines()))
        logs = _read(options.logs, patterns, timeline, flows, progress)
        if flows.connections:
            setups = {n: _with_local_nets(s, flows, options.logs[0]) for n, s in setups.items()}
        runs = [
            _detect(zeek, setup, timeline, flows, scratch / name, progress)
            for name, setup in setups.items()
        ]
    for warning in _warnings(logs):
        print(printable(f"zeek-muster: warning: {warning}"), file=sys.stderr)
    outcome = runs[-1]
    if options.json:
        _print_json(runs, flows.connections, logs)
    elif len(runs) > 1:
        print_lines(*_comparison(runs, flows.connections, options.all))
    else:
        print_lines(*_table(outcome.alarms, options.all), *_totals(outcome, flows.connections))
    return int(any(not finding.advice for finding in outcome.findings))
