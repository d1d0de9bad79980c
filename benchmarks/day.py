"""What Muster adds to Zeek's CPU time on a /16's generated day, and whom it reports."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from zeek_muster.traffic.day import HOURLY_SCANNERS, Score, write_day
from zeek_muster.zeek_logs import ALARM_LOG, read_log

from .attacks import check_reporter
from .measure import Figure
from .ratios import Case, Comparison
from .revisions import BASELINE

_SCALE, _RUNS = float(os.environ.get("DAY_SCALE", 1)), 1


class JudgedDay:
    """Writes the day, and keeps the score of each run: a wrong one is still worth timing."""

    def __init__(self, pcap: Path, forged_syns: int = 0) -> None:
        with pcap.open("wb") as stream:
            self._day = write_day(stream, scale=_SCALE, forged_syns=round(forged_syns * _SCALE))
        self._scores: list[Score] = []
        self._baseline: Score | None = None

    def check(self, name: str, logs: Path) -> None:
        score = self._day.score(read_log(logs / ALARM_LOG))
        if name.startswith(BASELINE):
            self._baseline = score
        else:
            check_reporter(name, logs)
            self._scores.append(score)

    def figures(self) -> Iterator[Figure]:
        """Each is that of the worst run."""
        scores, old = self._scores, self._baseline
        yield Figure(
            f"  hourly scanners found, of {HOURLY_SCANNERS}",
            min(len(score.found) for score in scores),
            at_least=95,
            baseline=len(old.found) if old else None,
        )
        yield Figure(
            "  innocent hosts reported",
            max(len(score.accused) for score in scores),
            at_most=0,
            baseline=len(old.accused) if old else None,
        )
        yield Figure(
            "  campaigns made of unrelated sources",
            max(score.campaigns for score in scores),
            at_most=0,
            baseline=old.campaigns if old else None,
        )


def run(scratch: Path) -> Iterator[Figure]:
    pcap = scratch / "day.pcap"
    day = JudgedDay(pcap)
    what = "a generated day" if _SCALE == 1 else f"{_SCALE} of a generated day"
    yield from Comparison(scratch).figures(pcap, _RUNS, Case(what, day, goal=1.4))
    yield from day.figures()
