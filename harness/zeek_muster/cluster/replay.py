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
from .layout import LOGGER, WORKER, Node, standard_nodes
from .local import LocalCluster
from .logs import ALARM_LOG
from .process import Child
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
    # For each node, the CPU time of its busiest thread, start-up excluded.
    thread_seconds: dict[str, float]

    @property
    def fault(self) -> str | None:
        stuck = f"the ledger did not balance: {self.last.total('pending'):,} alarms are pending"
        return self.count.fault if self.settled else stuck

    def busy_seconds(self, node: str) -> float:
        """CPU time, start-up excluded."""
        return self.last.nodes[node].cpu_seconds - self.first.nodes[node].cpu_seconds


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


def _follow(cluster: LocalCluster, earlier: Round, total: int, progress: Progress) -> Round | None:
    """The round at which the cluster has settled, or None if it stops making headway."""
    moved = time.monotonic()
    for latest in cluster.rounds():
        progress("replay", latest.total("packets"), total)
        if latest.confirms(earlier):
            return latest
        if any(latest.total(name) != earlier.total(name) for name in ("packets", "activity")):
            moved = time.monotonic()
        elif time.monotonic() - moved > cluster.patience:
            break
        earlier = latest
    return None


def _busiest_thread(child: Child, before: dict[str, float]) -> float:
    used = (seconds - before.get(thread, 0) for thread, seconds in child.thread_seconds().items())
    return max(used, default=0)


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


def replay(
    zeek: Zeek,
    workload: Workload,
    shape: Shape,
    scripts: tuple[str, ...],
    scratch: Path,
    out: Path,
    progress: Progress,
    loggers: int = 1,
    crowding: float = 1,
) -> Replay:
    """The nodes' wall-clock beats are slowed by `crowding`."""
    nodes = standard_nodes(shape.workers, shape.proxies, loggers)
    files = {n.name: scratch.resolve() / f"{n.name}.pcap" for n in nodes if n.role == WORKER}
    write_traces(workload, list(files.values()), progress)

    def replaying(node: Node) -> Node:
        arguments = ("-r", str(files[node.name])) if node.role == WORKER else ()
        return replace(node, arguments=arguments, env={"MUSTER_CROWDING": str(crowding)})

    nodes = [replaying(node) for node in nodes]
    home, packets = scratch / "cluster", workload.amplifier.packets
    with LocalCluster(
        zeek, home, nodes, shape.backend, workload.site, scripts, replaying=True
    ) as cluster:
        progress("start", 0, packets)
        cluster.start()
        first = cluster.wait_until_connected()
        began = time.monotonic()
        before = {name: child.thread_seconds() for name, child in cluster.children.items()}
        progress("replay", 0, packets)
        last = _follow(cluster, first, packets, progress)
        seconds = time.monotonic() - began
        threads = {name: _busiest_thread(c, before[name]) for name, c in cluster.children.items()}
        latest = last or cluster.latest_round() or first
        cluster.stop()
        gather_logs(cluster, out)
    count = count_alarms(out, workload.expected)
    return Replay(count, first, latest, seconds, last is not None, threads)
