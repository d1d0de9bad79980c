"""Runs a real cluster on files and counts its alarms."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError
from ..zeek_logs import ALARM_LOG
from .layout import LOGGER, MANAGER, WORKER, Node, standard_nodes
from .local import LocalCluster
from .state import Round
from .verdict import Count, count_alarms
from .workload import Workload
from .zeek import Zeek

# Called with the name of a stage, its packets so far, and its packets in all.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Shape:
    workers: int
    proxies: int
    backend: str


@dataclass(frozen=True)
class Replay:
    count: Count
    # The nodes before the first packet, and when all had settled.
    first: Round
    last: Round
    seconds: float
    settled: bool

    @property
    def fault(self) -> str | None:
        stuck = f"the ledger did not balance: {self.last.total('pending'):,} alarms are pending"
        return self.count.fault if self.settled else stuck


def write_traces(workload: Workload, paths: list[Path], progress: Progress) -> None:
    amplifier = workload.amplifier
    free = shutil.disk_usage(paths[0].parent).free
    if amplifier.size > free:
        raise InputError(
            f"{amplifier.seed.name}: its copies need {amplifier.size >> 20:,} MiB and the disk "
            f"has {free >> 20:,}; use a smaller --factor or another --out"
        )

    with ExitStack() as stack:
        streams: list[BinaryIO] = [stack.enter_context(path.open("wb")) for path in paths]
        amplifier.write(streams, lambda done: progress("amplify", done, amplifier.packets))


def gather_logs(cluster: LocalCluster, out: Path) -> None:
    """Moves the loggers' logs, and anything that a node printed, to `out`."""
    moved = set()
    for name, node in cluster.nodes.items():
        if node.role == LOGGER:
            for log in (cluster.directory / name).glob("*.log"):
                if log.name in moved:
                    with log.open("rb") as more, (out / log.name).open("ab") as whole:
                        shutil.copyfileobj(more, whole)
                else:
                    moved.add(log.name)
                    shutil.move(log, out / log.name)
    (out / ALARM_LOG).touch()
    with (out / "nodes.txt").open("w") as stream:
        for name, child in cluster.children.items():
            lines = child.output.read_text(errors="replace").splitlines()
            stream.writelines(f"{name}: {line}\n" for line in lines)


class ReplayCluster(LocalCluster):
    """A cluster whose workers read a workload from files, once they are released."""

    def __init__(
        self,
        zeek: Zeek,
        workload: Workload,
        shape: Shape,
        scripts: tuple[str, ...],
        scratch: Path,
        progress: Progress,
        loggers: int = 1,
        crowding: float = 1,
    ) -> None:
        """The nodes' wall-clock beats are slowed by `crowding`."""
        nodes = standard_nodes(shape.workers, shape.proxies, loggers)
        files = {n.name: scratch.resolve() / f"{n.name}.pcap" for n in nodes if n.role == WORKER}
        write_traces(workload, list(files.values()), progress)

        def replaying(node: Node) -> Node:
            arguments = ("-r", str(files[node.name])) if node.role == WORKER else ()
            return replace(node, arguments=arguments, env={"MUSTER_CROWDING": str(crowding)})

        nodes = [replaying(node) for node in nodes]
        super().__init__(
            zeek, scratch / "cluster", nodes, shape.backend, workload.site, scripts, replaying=True
        )
        self._workload, self._progress = workload, progress

    def connect(self) -> None:
        self._progress("start", 0, self._workload.amplifier.packets)
        self.start()
        self._first = self.wait_until_connected()

    def release(self) -> None:
        (self.directory / MANAGER / "released").touch()
        self._began = time.monotonic()

    def follow(self) -> None:
        """Until the cluster has settled, or stops making headway."""
        earlier, moved = self._first, time.monotonic()
        for latest in self.rounds():
            self._progress("replay", latest.total("packets"), self._workload.amplifier.packets)
            self._last, self._settled = latest, latest.confirms(earlier)
            if any(latest.total(name) != earlier.total(name) for name in ("packets", "activity")):
                moved = time.monotonic()
            if self._settled or time.monotonic() - moved > self.patience:
                break
            earlier = latest
        self._seconds = time.monotonic() - self._began

    def finish(self, out: Path) -> Replay:
        self.stop()
        gather_logs(self, out)
        count = count_alarms(out, self._workload.expected)
        return Replay(count, self._first, self._last, self._seconds, self._settled)


def replay(
    zeek: Zeek,
    workload: Workload,
    shape: Shape,
    scripts: tuple[str, ...],
    scratch: Path,
    out: Path,
    progress: Progress,
) -> Replay:
    with ReplayCluster(zeek, workload, shape, scripts, scratch, progress) as cluster:
        cluster.connect()
        cluster.release()
        cluster.follow()
        return cluster.finish(out)
