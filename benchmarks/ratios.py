"""Zeek's CPU time with Muster over Zeek's CPU time without it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from zeek_muster.cluster.zeek import find_zeek, write_settings

from .measure import Figure, side_by_side
from .network import SITE, load_exemptions
from .revisions import BASELINE, CURRENT, source_trees

# How far a ratio may exceed the baseline's.
_TOLERANCE = 0.03

_BARE = "bare Zeek"


class Expected(Protocol):
    def check(self, name: str, logs: Path) -> None:
        """Gets the logs of each run with Muster."""


class Case(NamedTuple):
    """One figure: what Muster must find, and any scripts to load after it."""

    what: str
    expected: Expected
    scripts: tuple[str, ...] = ()
    # The highest ratio that is good enough.
    goal: float | None = None


def _limit(case: Case, baseline: float | None) -> float | None:
    limits = case.goal, baseline and round(baseline + _TOLERANCE, 3)
    return min(filter(None, limits), default=None)


class Comparison:
    def __init__(self, scratch: Path) -> None:
        self._zeek, self._trees = find_zeek(), source_trees(scratch)
        self._scratch = scratch
        self._exemptions = str(load_exemptions(scratch))
        self._settings = str(write_settings(scratch / "settings.zeek", SITE))

    def figures(self, pcap: Path, runs: int, *cases: Case) -> Iterator[Figure]:
        """Every case of every tree reads the packets in the same run. Deletes `pcap`."""
        seconds = self._seconds(pcap, runs, cases)
        ratios = {name: cpu / seconds[_BARE] for name, cpu in seconds.items()}
        for case in cases:
            baseline = ratios.get(f"{BASELINE}, {case.what}")
            yield Figure(
                f"CPU ratio, {case.what}",
                ratios[f"{CURRENT}, {case.what}"],
                at_most=_limit(case, baseline),
                baseline=baseline,
            )
        pcap.unlink()

    def _seconds(self, pcap: Path, runs: int, cases: Sequence[Case]) -> dict[str, float]:
        variants, expected = {_BARE: [self._settings]}, {}
        for case in cases:
            for tree, root in self._trees.items():
                name = f"{tree}, {case.what}"
                variants[name] = [
                    str(root / "scripts"),
                    self._exemptions,
                    *case.scripts,
                    self._settings,
                ]
                expected[name] = case.expected

        def check(name: str, logs: Path) -> None:
            if name in expected:
                expected[name].check(name, logs)

        seconds: dict[str, float] = defaultdict(float)
        for _ in range(runs):
            for name, cpu in side_by_side(self._zeek, pcap, variants, check).items():
                seconds[name] += cpu
            # No variant should always have the earlier turn.
            variants = dict(reversed(variants.items()))
        return seconds
