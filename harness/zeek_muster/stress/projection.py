"""Each node's work in a cluster that reads files, which says what it would do on its own core."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ..cluster.replay import Progress, Replay, ReplayCluster, Shape
from ..cluster.workload import KnownSeed
from ..cluster.zeek import Zeek

_WORKERS_PER_LOGGER = 8

_KEEP_STATE = str(Path(__file__).with_name("keep-state.zeek"))
_SECONDS_AT_REST = 3


@dataclass(frozen=True)
class Work:
    """CPU seconds by node, less start-up and idling."""

    replay: Replay
    seconds: dict[str, float]
    # The same for each node's busiest thread.
    thread_seconds: dict[str, float]

    @property
    def packets(self) -> int:
        return self.replay.last.total("packets")

    @property
    def pps(self) -> float:
        return self.packets / max(self.seconds.values())

    @property
    def hash_allows(self) -> float:
        return self.packets / max(node.packets for node in self.replay.last.nodes.values())


def of_role(role: str, seconds: dict[str, float]) -> list[float]:
    return [each for name, each in seconds.items() if name.startswith(role)]


@dataclass(frozen=True)
class Sample:
    at: float
    # CPU seconds by node and thread.
    threads: dict[str, dict[str, float]]

    @classmethod
    def of(cls, cluster: ReplayCluster) -> Sample:
        return cls(time.monotonic(), {n: c.thread_seconds() for n, c in cluster.children.items()})


def work_by_thread(node: str, start: Sample, at_rest: Sequence[Sample]) -> list[float]:
    """A thread's quietest second at rest holds its idle loop, and no poll of the harness."""

    def used(thread: str, earlier: Sample, later: Sample) -> float:
        return later.threads[node].get(thread, 0) - earlier.threads[node].get(thread, 0)

    def work(thread: str) -> float:
        idle = min(used(thread, a, b) / (b.at - a.at) for a, b in zip(at_rest, at_rest[1:]))
        return used(thread, start, at_rest[0]) - max(idle, 0) * (at_rest[0].at - start.at)

    return [max(work(thread), 1e-6) for thread in at_rest[0].threads[node]]


def measure(
    zeek: Zeek,
    known: KnownSeed,
    loads: Sequence[tuple[Shape, int | None]],
    scratch: Path,
    progress: Progress,
) -> list[Work]:
    """One cluster for each shape and factor. They run at once, so what slows one slows all."""
    crowding = max(1, sum(shape.workers for shape, _ in loads) / len(os.sched_getaffinity(0)))
    scripts = (*known.recipe.scripts, _KEEP_STATE)
    with ExitStack() as stack:
        clusters = []
        for shape, factor in loads:
            home = Path(stack.enter_context(TemporaryDirectory(dir=scratch)))
            loggers = math.ceil(shape.workers / _WORKERS_PER_LOGGER)
            cluster = ReplayCluster(
                zeek, known.workload(factor), shape, scripts, home, progress, loggers, crowding
            )
            clusters.append(stack.enter_context(cluster))
            cluster.connect()
        starts = [Sample.of(cluster) for cluster in clusters]
        for cluster in clusters:
            cluster.release()
        for cluster in clusters:
            cluster.follow()
        at_rest = [[Sample.of(cluster)] for cluster in clusters]
        for _ in range(_SECONDS_AT_REST):
            time.sleep(1)
            for cluster, samples in zip(clusters, at_rest):
                samples.append(Sample.of(cluster))
        return list(map(_work, clusters, starts, at_rest))


def _work(cluster: ReplayCluster, start: Sample, at_rest: Sequence[Sample]) -> Work:
    threads = {node: work_by_thread(node, start, at_rest) for node in cluster.nodes}
    return Work(
        cluster.finish(cluster.directory),
        {node: sum(seconds) for node, seconds in threads.items()},
        {node: max(seconds) for node, seconds in threads.items()},
    )
