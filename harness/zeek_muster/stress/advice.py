"""The nodes that a packet rate needs, by what each role spends on a packet of the trace."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

from ..cluster.layout import LOGGER, MANAGER, PROXY, WORKER
from ..errors import ClusterFaultError
from .bench import Bench
from .page import Table
from .projection import measure, of_role

# The rest of a node's core is for capture, bursts and an uneven hash.
_USABLE_SHARE = 0.7

# With fewer, a node's first packets and its polls outweigh the rest.
_PACKETS_PER_WORKER, _LEAST_PACKETS = 30_000, 300_000

# A second proxy takes over when the first fails.
_FEWEST = {WORKER: 1, PROXY: 2, LOGGER: 1, MANAGER: 1}


@dataclass(frozen=True)
class Need:
    role: str
    # Packets a second of the whole cluster that fill the core of one such node.
    node_pps: float
    nodes: int

    @property
    def limit_pps(self) -> float:
        return self.node_pps * self.nodes


@dataclass(frozen=True)
class Advice:
    pps: float
    needs: list[Need]

    @classmethod
    def from_costs(cls, pps: float, node_pps: dict[str, float]) -> Advice:
        needs = []
        for role, fewest in _FEWEST.items():
            nodes = 1 if role == MANAGER else ceil(pps / node_pps[role] / _USABLE_SHARE)
            needs.append(Need(role, node_pps[role], max(nodes, fewest)))
        return cls(pps, needs)

    @property
    def table(self) -> Table:
        return Table(
            f"For {self.pps:,.0f} packets a second of such traffic (a projection)",
            ("role", "nodes", "one node serves /s", "gives out at /s"),
            [(need.role, need.nodes, need.node_pps, need.limit_pps) for need in self.needs],
        )

    @property
    def text(self) -> str:
        first = min(self.needs, key=lambda need: need.limit_pps)
        manager = next(need for need in self.needs if need.role == MANAGER)
        clusters = ceil(self.pps / manager.limit_pps / _USABLE_SHARE)
        text = f"The {first.role} role gives out first, at {first.limit_pps:,.0f} packets a second."
        if clusters > 1:
            text += f" One manager is too few: divide the traffic among {clusters} clusters."
        return text


def advise(bench: Bench, pps: float, has_lagged: bool) -> Advice:
    """From a cluster that reads files, since at a low live rate every alarm travels alone."""
    shape = bench.setup.shape
    packets = max(shape.workers * _PACKETS_PER_WORKER, _LEAST_PACKETS)
    # Workers that fell behind may be slow enough to take hours for more.
    if has_lagged:
        packets = min(packets, bench.load.packets)
    factor = ceil(packets / len(bench.known.seed))
    loads = [(shape, factor if factor > 1 else None)]
    (work,) = measure(bench.zeek, bench.known, loads, bench.scratch, bench.progress)
    if not work.replay.settled:
        raise ClusterFaultError(f"no advice, since {work.replay.fault}")
    # Workers get a core each. Other nodes' further threads can run on other cores.
    seconds = {role: work.seconds if role == WORKER else work.thread_seconds for role in _FEWEST}
    return Advice.from_costs(
        pps, {role: work.packets / sum(of_role(role, seconds[role])) for role in _FEWEST}
    )
