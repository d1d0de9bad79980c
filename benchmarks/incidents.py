"""`incidents`, `who` and `digest` on a week of logs with 5,000,000 alarms."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from zeek_muster.cluster.zeek import packaged

from .measure import Figure

_TURNS = 3
_ALARMS = 5_000_000
_FORMS = ("TSV", "JSON", "first release")


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


def _usage(command: list[str], output: Path) -> Usage:
    began = time.monotonic()
    with output.open("wb") as stream, subprocess.Popen(command, stdout=stream) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(command)} failed")
    return Usage(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def _figures(form: str, logs: Path, output: Path) -> Iterator[Figure]:
    listing = [sys.executable, str(packaged("bin") / "zeek-muster"), "incidents", str(logs)]
    zcat = ["sh", "-c", 'zcat "$0"/*/*.gz | wc', str(logs)]
    # In turns, since the speed of a machine drifts.
    turns = [(_usage(listing, output), _usage(zcat, output)) for _ in range(_TURNS)]
    ours, theirs = map(min, zip(*turns))
    allowed = round(max(10, 1.5 * theirs.seconds), 1)
    yield Figure(f"{form}, {_ALARMS:,} alarms: seconds to list", ours.seconds, at_most=allowed)
    yield Figure("  times the time of zcat | wc", ours.seconds / theirs.seconds)
    yield Figure("  times its CPU time", ours.cpu_seconds / theirs.cpu_seconds)
    yield Figure("  MiB", max(turn[0].mebibytes for turn in turns), at_most=1024)

    whole = _usage([*listing, "--json"], output)
    result = json.loads(output.read_text())
    totals = (
        *(sum(row[name] for row in result["incidents"]) for name in ("alarms", "logged")),
        *(result["totals"]["alarms"], result["ledger"]["raised"], result["ledger"]["delivered"]),
    )
    furthest = max(abs(total - _ALARMS) for total in totals)
    yield Figure("  alarms by which a total or the ledger is wrong", furthest, at_most=0)
    yield Figure(f"  seconds for all {len(result['incidents']):,} as JSON", whole.seconds)


def _against_zcat(form: str, logs: Path, output: Path, *words: str, read: str) -> Iterator[Figure]:
    command = [sys.executable, str(packaged("bin") / "zeek-muster"), *words, str(logs)]
    zcat = ["sh", "-c", f'zcat "$0"/*/{read}.gz | wc', str(logs)]
    turns = [(_usage(command, output), _usage(zcat, output)) for _ in range(_TURNS)]
    ours, theirs = map(min, zip(*turns))
    yield Figure(f"{form}: seconds for {words[0]}", ours.seconds)
    yield Figure("  times the time of zcat | wc", ours.seconds / theirs.seconds, at_most=1.5)
    yield Figure("  MiB", max(turn[0].mebibytes for turn in turns), at_most=1024)


def run(scratch: Path) -> Iterator[Figure]:
    for form in _FORMS:
        # A child's peak memory counts from its parent's, so this process has to stay small.
        writer = [sys.executable, "-m", f"{__package__}.week_of_logs", str(scratch / "logs"), form]
        subprocess.run(writer, check=True)
        yield from _figures(form, scratch / "logs", scratch / "output")
        place = form, scratch / "logs", scratch / "output"
        yield from _against_zcat(*place, "who", "244.0.0.101", read="*")
        yield from _against_zcat(*place, "digest", read="muster_[il]*")
        shutil.rmtree(scratch / "logs")
