"""zeek-muster try"""

from __future__ import annotations

import shutil
from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from ..cluster.replay import Progress
from ..cluster.zeek import Zeek, find_zeek
from ..config.rule_files import named_files
from ..errors import InputError
from ..folders import files_in
from ..output import check_new_directory, new_directory
from ..tuning.detector import Outcome, detect
from ..tuning.flow import Flow
from ..tuning.flow_timeline import FlowTimeline
from ..tuning.log_file import LogFile, UnknownLogError
from ..tuning.rehearsal import Rehearsal, rehearsal_in
from ..tuning.setup import Setup
from ..tuning.timeline import Timeline
from ..weblogs.patterns import Pattern, read_patterns
from ..weblogs.request import Request
from ..words import counted
from .display import print_lines, progress_line, warn
from .try_result import (
    alarm_tables,
    comparison,
    print_json,
    read_text,
    rehearsal_lines,
    totals,
)
from .tuning import scratch_timeline, setup_from, with_files

_PROPOSAL = "proposed-exemptions.tsv"


def _requests_among(
    entries: Iterable[tuple[int, Request | Flow]], flows: FlowTimeline
) -> Iterator[tuple[int, Request]]:
    """The others go to `flows`."""
    for line, entry in entries:
        if isinstance(entry, Flow):
            flows.add(entry)
        else:
            yield line, entry


def _find_files(paths: list[Path]) -> list[Path]:
    """A file that is named twice is listed once."""

    def refused(error: OSError) -> None:
        warn(f"{error.filename}: {error.strerror}; it was left out")

    def logs_in(folder: Path) -> Iterator[Path]:
        return (e for e in files_in(folder, refused) if not e.name.startswith(".") and e.is_file())

    found = (each for path in paths for each in (logs_in(path) if path.is_dir() else [path]))
    return list({path.resolve(): path for path in found}.values())


def _show_reading(progress: Progress, name: str, size: int, done: int) -> None:
    """It stays short of the end, which would be logged for each of a folder's files."""
    progress(f"reading {name[-60:]}", done, size and size + 1)


def _read(
    paths: list[Path],
    patterns: list[Pattern],
    timeline: Timeline,
    flows: FlowTimeline,
    progress: Progress,
) -> list[LogFile]:
    """One file that cannot be read is an error. Among several, each kind of them is a warning."""
    logs, files = [], _find_files(paths)
    refused: dict[str, list[Path]] = {}
    for path in files:
        log, size = LogFile(path, patterns), path.stat().st_size if path.is_file() else 0
        entries = log.entries(partial(_show_reading, progress, log.name, size))
        try:
            timeline.add(log.name, _requests_among(entries, flows))
            logs.append(log)
        except UnknownLogError as error:
            if files == paths[:1] or not path.exists():
                raise
            refused.setdefault(error.reason, []).append(path)
    for reason, left in refused.items():
        names = ", ".join([*dict.fromkeys(path.name.partition(".")[0] for path in left)][:30])
        warn(f"left out {counted(len(left), 'file')} like {left[0]} ({names}): {reason}")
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
    progress: Progress,
) -> Outcome:
    total = timeline.requests + flows.connections
    stage = (
        f"trying the {directory.name} rules on {read_text(timeline.requests, flows.connections)}"
    )

    return detect(
        zeek, setup, timeline, directory, lambda n: progress(stage, n, total), flows=flows
    )


def _warnings(logs: list[LogFile]) -> Iterator[str]:
    for log in logs:
        if log.format and log.format.flaw:
            yield f"{log.name}: {log.format.flaw}"
        for each in log.skipped.values():
            yield f"{log.name}:{each.first_line}: skipped lines that {each.reason}: {each.lines:,}"
        if log.cut_off_after is not None:
            yield f"{log.name}: is cut off or damaged after line {log.cut_off_after:,}"


def _keep(run: Path, result: Rehearsal, out: Path, force: bool) -> None:
    with new_directory(out, force, _PROPOSAL) as draft:
        for log in (*run.glob("muster_*.log"), *run.glob("notice.log")):
            shutil.move(log, draft)
        (draft / _PROPOSAL).write_text(result.proposed_exemptions)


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
    with scratch_timeline(options) as (scratch, timeline), progress_line(True) as progress:
        flows = FlowTimeline(timeline.database)
        logs = _read(options.logs, patterns, timeline, flows, progress)
        if flows.connections:
            setups = {n: _with_local_nets(s, flows, options.logs[0]) for n, s in setups.items()}
        runs = [
            _detect(zeek, setup, timeline, flows, scratch / name, progress)
            for name, setup in setups.items()
        ]
        rehearsals = [rehearsal_in(scratch / name) for name in setups]
        if options.out:
            _keep(scratch / [*setups][-1], rehearsals[-1], options.out, options.force)
    warn(*_warnings(logs))
    outcome = runs[-1]
    if options.json:
        print_json(runs, rehearsals, flows.connections, logs)
    elif len(runs) > 1:
        print_lines(*comparison(runs, flows.connections, options.all))
    else:
        print_lines(*alarm_tables(outcome.alarms, options.all), *totals(outcome, flows.connections))
    if not options.json:
        print_lines(*rehearsal_lines(rehearsals[-1], options.all))
    return int(any(not finding.advice for finding in outcome.findings))
