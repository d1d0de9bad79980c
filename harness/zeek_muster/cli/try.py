"""zeek-muster try"""

from __future__ import annotations

import json
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from ..cluster.zeek import Zeek, find_zeek
from ..config.findings import as_json, printable
from ..errors import InputError
from ..tuning.detector import Alarm, Outcome, detect
from ..tuning.log_file import LogFile
from ..tuning.setup import Setup
from ..tuning.summary import only_in, totals_by_rule
from ..tuning.timeline import Timeline
from .display import ProgressLines, aligned, print_lines
from .tuning import scratch_timeline, setup_from, with_files

FORMAT = 1
_EXAMPLE_LENGTH = 60


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _read(paths: list[Path], timeline: Timeline, progress: ProgressLines) -> list[LogFile]:
    """A file that is named twice is read once."""
    logs = []
    for path in {path.resolve(): path for path in paths}.values():
        log, size = LogFile(path), path.stat().st_size if path.is_file() else 0
        stage = printable(f"reading {log.name[-60:]}")
        timeline.add(log.name, log.requests(partial(progress.show, stage, total=size)))
        logs.append(log)
    if not timeline.requests:
        raise InputError(f"{paths[0]}: no request was found; name a log that has some")
    return logs


def _detect(
    zeek: Zeek, setup: Setup, timeline: Timeline, directory: Path, progress: ProgressLines
) -> Outcome:
    stage = f"trying the {directory.name} rules on {_counted(timeline.requests, 'request')}"

    def show(done: int) -> None:
        progress.show(stage, done, timeline.requests, at_once=done in (0, timeline.requests))

    return detect(zeek, setup, timeline, directory, show)


def _warnings(logs: list[LogFile], unparsed: int) -> Iterator[str]:
    if unparsed > 0:
        yield f"Zeek did not take {_counted(unparsed, 'request')} for HTTP, nor would a worker"
    for log in logs:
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
        "notices": outcome.notices,
        "exempted": outcome.exempted,
        "alarms": list(map(vars, outcome.alarms)),
    }


def _shortened(text: str | None) -> str | None:
    return text if len(text or "") <= _EXAMPLE_LENGTH else f"{text:.{_EXAMPLE_LENGTH - 3}}..."


def _table(alarms: list[Alarm], each_one: bool) -> list[str]:
    rows: list[tuple[object, ...]]
    if each_one:
        rows = [("time", "src", "rule", "status", "line", "uri")]
        for alarm in alarms:
            when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(alarm.ts))
            place = alarm.file and f"{alarm.file}:{alarm.line}"
            status = alarm.status and str(alarm.status)
            rows.append((when, alarm.src, alarm.rule or alarm.note, status, place, alarm.uri))
    else:
        rows = [("rule", "severity", "alarms", "sources", "served", "example")]
        for t in totals_by_rule(alarms):
            rows.append((t.rule, t.severity, t.alarms, t.sources, t.served, _shortened(t.example)))
    return [*aligned(rows), ""] if alarms else []


def _totals(outcome: Outcome) -> Iterator[str]:
    sources = len({alarm.src for alarm in outcome.alarms})
    alarms = f"{_counted(len(outcome.alarms), 'alarm')} from {_counted(sources, 'source')}"
    yield f"{alarms} in {_counted(outcome.requests, 'request')}"
    notices = (f"{n:,} {note.removeprefix('Muster::')}" for note, n in outcome.notices.items())
    yield f"notices: {', '.join(notices) or 'none'}"
    yield f"rules: {', '.join(['built-in', *outcome.rule_files])}"
    if outcome.exemption_files:
        yield f"exemptions: {', '.join(outcome.exemption_files)}"
    for place, matches in outcome.exempted.items():
        yield f"exempted by {place}: {matches:,}"
    yield from map(str, outcome.findings)


def _comparison(runs: list[Outcome], each_one: bool) -> Iterator[str]:
    old, new = runs
    for verb, alarms, others in (("add", new, old), ("remove", old, new)):
        changed = only_in(alarms.alarms, others.alarms)
        yield f"The new files {verb} {_counted(len(changed), 'alarm')}."
        yield from _table(changed, each_one) or [""]
    for title, run in zip(("Before:", "After:"), runs):
        yield title
        yield from (f"  {line}" for line in _totals(run))


def _print_json(runs: list[Outcome], logs: list[LogFile]) -> None:
    result = {
        "format": FORMAT,
        "requests": runs[0].requests,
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
    with scratch_timeline(options) as (scratch, timeline), closing(ProgressLines()) as progress:
        logs = _read(options.logs, timeline, progress)
        runs = [
            _detect(zeek, setup, timeline, scratch / name, progress)
            for name, setup in setups.items()
        ]
    for warning in _warnings(logs, timeline.requests - runs[0].requests):
        print(printable(f"zeek-muster: warning: {warning}"), file=sys.stderr)
    outcome = runs[-1]
    if options.json:
        _print_json(runs, logs)
    elif len(runs) > 1:
        print_lines(*_comparison(runs, options.all))
    else:
        print_lines(*_table(outcome.alarms, options.all), *_totals(outcome))
    return int(any(not finding.advice for finding in outcome.findings))
