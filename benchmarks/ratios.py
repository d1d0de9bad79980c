"""Zeek's CPU time with Muster over Zeek's CPU time without it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Protocol

from zeek_muster.capture.packet import file_header
from zeek_muster.cluster.replay import Shape, replay
from zeek_muster.cluster.zeek import find_zeek, write_settings

from .measure import Figure, side_by_side
from .network import SITE, load_exemptions
from .revisions import BASELINE, CURRENT, source_trees
from .run_cluster import unchanged_workload

# How far a ratio may exceed the baseline's.
_TOLERANCE = 0.03

_BARE = "bare Zeek"
_BACKENDS = ("broker", "zeromq")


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
        """Every case of every tree reads the packets in the same run. Deletes `pcap`.

        A cluster then reads them for the first case.
        """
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
        bare = seconds[_BARE] / runs - self._start_up_seconds()
        for backend, cpu in self._worker_seconds(pcap, cases[0]):
            yield Figure(f"  a cluster's worker, {backend}, start-up excluded", cpu / bare)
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

    def _start_up_seconds(self) -> float:
        empty = self._scratch / "empty.pcap"
        empty.write_bytes(file_header(nanoseconds=False))
        return side_by_side(self._zeek, empty, {_BARE: [self._settings]})[_BARE]

    def _worker_seconds(self, pcap: Path, case: Case) -> Iterator[tuple[str, float]]:
        """By backend, of the one worker of a cluster with two proxies.

        It cannot take turns with the bare Zeek, so its ratio drifts with the machine's speed.
        """
        scripts = self._exemptions, *case.scripts
        with TemporaryDirectory(dir=self._scratch) as scratch:
            workload = unchanged_workload(pcap, SITE, 0, Path(scratch))
            for backend in _BACKENDS:
                home, shape = Path(scratch, backend), Shape(1, 2, backend)
                home.mkdir()
                outcome = replay(self._zeek, workload, shape, scripts, home, home, lambda *_: None)
                if not outcome.settled:
                    raise RuntimeError(f"{case.what}, {backend}: {outcome.fault}")
                case.expected.check(f"{backend}, {case.what}", home)
                yield backend, outcome.busy_seconds("worker-1")
