"""Runs trials of one load, each on a fresh cluster or on a deployed one."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path

from ..cluster.replay import Progress, write_traces
from ..cluster.workload import KnownSeed
from ..cluster.zeek import Zeek
from ..errors import ClusterFaultError
from .books import CLUSTER
from .deployed import DeployedRig
from .sealed import Setup, sealed_rig
from .search import Search, search
from .sender import Rate
from .trial import Load, Trial, run_trial

# A ring swallows a short trace whole at any rate, so a search sends this many rings' worth.
_RINGS_PER_TRIAL = 4
_RING_BYTES_PER_PACKET = 80

_FIRST_PPS = 20_000
_LONGEST_TRIAL_SECONDS = 1200


def factor_for_search(known: KnownSeed, setup: Setup) -> int:
    ring_bytes = setup.shape.workers * setup.ring_bytes
    copy_bytes = int(known.seed.offsets[-1]) + _RING_BYTES_PER_PACKET * len(known.seed)
    return max(known.recipe.factor or 1, ceil(_RINGS_PER_TRIAL * ring_bytes / copy_bytes))


@dataclass(frozen=True)
class Target:
    """A deployed cluster."""

    interface: str
    spool: Path


@dataclass
class Bench:
    zeek: Zeek
    known: KnownSeed
    factor: int | None
    setup: Setup
    scratch: Path
    progress: Progress
    target: Target | None = None
    on_trial: Callable[[], object] = lambda: None
    trials: list[Trial] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.load = self._write_load()

    def _write_load(self) -> Load:
        self.progress("amplify", 0, 0)
        pcap = self.scratch.resolve() / "load.pcap"
        if self.target is None:
            workload = self.known.workload(self.factor)
            return Load(workload, pcap, self.setup.write_feed(workload, pcap))
        # A deployed cluster remembers, so each trial has other addresses, and never the real ones.
        recipe = replace(self.known.recipe, key=self.known.recipe.key + len(self.trials))
        workload = replace(self.known, recipe=recipe).workload(self.factor or 1)
        write_traces(workload, [pcap], self.progress)
        return Load(workload, pcap, workload.amplifier.packets)

    def try_rate(self, rate: Rate) -> Trial:
        if self.target and self.trials:
            self.load = self._write_load()
        load, stage = self.load, f"trial {len(self.trials) + 1} at {rate.pps:,.0f}/s"
        self.progress(stage, 0, load.packets)
        try:
            with ExitStack() as stack:
                trial = run_trial(
                    DeployedRig(stack, self.target.interface, self.target.spool, load.workload)
                    if self.target
                    else sealed_rig(stack, self.zeek, self.setup, load.workload, self.scratch),
                    load,
                    rate,
                    lambda share: self.progress(stage, int(share * load.packets), load.packets),
                )
        except ClusterFaultError as error:
            trial = Trial(rate.pps, 0, 0, 0, CLUSTER, str(error), None)
        self.trials.append(trial)
        self.on_trial()
        return trial

    def search(self) -> Search:
        lowest = self.load.packets / _LONGEST_TRIAL_SECONDS
        return search(lambda pps: self.try_rate(Rate(pps)), max(_FIRST_PPS, lowest), lowest)
