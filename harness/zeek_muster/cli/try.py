"""zeek-muster try"""

from __future__ import annotations

import json
import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, astuple
from functools import partial
from pathlib import Path
from typing import Any

from ..cluster.zeek import Zeek, find_zeek
from ..config.findings import as_json, printable
from ..config.rule_files import named_files
from ..errors import InputError
from ..output import check_new_directory, new_directory
from ..tuning.detector import Alarm, Outcome, detect
from ..tuning.flow import Flow
from ..tuning.flow_timeline import FlowTimeline
from ..tuning.folders import find_files
from ..tuning.log_file import LogFile, UnknownLogError
from ..tuning.rehearsal import Rehearsal, rehearsal_in
from ..tuning.setup import Setup
from ..tuning.summary import only_in, scan_totals, totals_by_rule
from ..tuning.timeline import Timeline
from ..weblogs.patterns import Pattern, read_patterns
from ..weblogs.request import Request
from .display import ProgressLines, aligned, print_lines
from .tuning import scratch_timeline, setup_from, with_files

FORMAT = 1
_EXAMPLE_LENGTH = 60
_MOST_LISTED = 20
_PROPOSAL = "proposed-exemptions.tsv"


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _read_text(requests: int, connections: int) -> str:
    read = [_counted(requests, "request")] if requests or not connections else []
    return " and ".join(read + [_counted(connections, "connection")] * bool(connections))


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
    warn: Callable[[str], None],
) -> list[LogFile]:
    """One file that cannot be read is an error. Among several, each kind of them is a warning."""
    logs, files = [], find_files(paths, warn)
    refused: dict[str, list[Path]] = {}
    for path in files:
        log, size = LogFile(path, patterns), path.stat().st_size if path.is_file() else 0
        stage = printable(f"reading {log.name[-60:]}")
        entries = log.entries(partial(progress.show, stage, total=size))
        try:
            timeline.add(log.name, _requests_among(entries, flows))
            logs.append(log)
        except UnknownLogError as error:
            if files == paths[:1] or not path.exists():
                raise
            refused.setdefault(error.reason, []).append(path)
    for reason, left in refused.items():
        names = ", ".join([*dict.fromkeys(path.name.partition(".")[0] for path in left)][:30])
        warn(f"left out {_counted(len(left), 'file')} like {left[0]} ({names}): {reason}")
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
    total = timeline.requests + flows.connections
    stage = (
        f"trying the {directory.name} rules on {_read_text(timeline.requests, flows.connections)}"
    )

    def show(done: int) -> None:
        progress.show(stage, done, total, at_once=done in (0, total))

    return detect(zeek, setup, timeline, directory, show, flows=flows)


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


def _when(ts: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(ts))


def _request_table(alarms: list[Alarm], each_one: bool) -> list[str]:
    rows: list[tuple[object, ...]]
    if each_one:
        rows = [("time", "src", "rule", "status", "line", "uri")]
        for alarm in alarms:
            when, place = _when(alarm.ts), alarm.file and f"{alarm.file}:{alarm.line}"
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
            rows.append((_when(a.ts), a.src, a.side, note, a.rule, a.probes, a.hosts, a.ports))
    else:
        rows = [("scan", "rule", "side", "alarms", "sources", "example")]
        for t in scan_totals(alarms):
            note = t.note.removeprefix("Muster::")
            rows.append((note, t.rule, t.side, t.alarms, t.sources, t.example))
    return [*aligned(rows), ""] if alarms else []


def _table(alarms: list[Alarm], each_one: bool) -> list[str]:
    of_requests = _request_table([alarm for alarm in alarms if not alarm.is_scan], each_one)
    return of_requests + _scan_table([alarm for alarm in alarms if alarm.is_scan], each_one)


def _rehearsal_lines(result: Rehearsal, each_one: bool) -> Iterator[str]:
    urgent = [(_when(each.ts), each.summary) for each in result.urgent]
    blocks = [(_when(each.ts), each.prefix, each.summary) for each in result.blocks]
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


def _keep(run: Path, result: Rehearsal, out: Path, force: bool) -> None:
    with new_directory(out, force, _PROPOSAL) as draft:
        for log in (*run.glob("muster_*.log"), *run.glob("notice.log")):
            shutil.move(log, draft)
        (draft / _PROPOSAL).write_text(result.proposed_exemptions)


def _totals(outcome: Outcome, connections: int) -> Iterator[str]:
    sources = len({alarm.src for alarm in outcome.alarms})
    alarms = f"{_counted(len(outcome.alarms), 'alarm')} from {_counted(sources, 'source')}"
    yield f"{alarms} in {_read_text(outcome.requests, connections)}"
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


def _print_json(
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


def _warn(text: str) -> None:
    print(printable(f"zeek-muster: warning: {text}"), file=sys.stderr)


def main(options: Namespace) -> int:
    if options.out:
        check_new_directory(options.out, options.force, _PROPOSAL)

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
        logs = _read(options.logs, patterns, timeline, flows, progress, _warn)
        if flows.connections:
            setups = {n: _with_local_nets(s, flows, options.logs[0]) for n, s in setups.items()}
        runs = [
            _detect(zeek, setup, timeline, flows, scratch / name, progress)
            for name, setup in setups.items()
        ]
        rehearsals = [rehearsal_in(scratch / name) for name in setups]
        if options.out:
            _keep(scratch / [*setups][-1], rehearsals[-1], options.out, options.force)
    for warning in _warnings(logs):
        _warn(warning)
    outcome = runs[-1]
    if options.json:
        _print_json(runs, rehearsals, flows.connections, logs)
    elif len(runs) > 1:
        print_lines(*_comparison(runs, flows.connections, options.all))
    else:
        print_lines(*_table(outcome.alarms, options.all), *_totals(outcome, flows.connections))
    if not options.json:
        print_lines(*_rehearsal_lines(rehearsals[-1], options.all))
    return int(any(not finding.advice for finding in outcome.findings))
