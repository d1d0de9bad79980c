"""What the experiments share."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from ...cluster.process import Child
from ...cluster.replay import Progress, write_traces
from ...cluster.turns import feed_in_turns
from ...cluster.workload import KnownSeed, Recipe, Workload, study_seed
from ...cluster.zeek import Zeek, script_arguments, write_settings
from ...errors import ClusterFaultError
from ...traffic.synth import Trace
from ...zeek_logs import ALARM_LOG, read_log

Row = dict[str, Any]

_METER = str(Path(__file__).with_name("meter.zeek"))


@dataclass(frozen=True)
class Reading:
    """Of one standalone Zeek on a file, start-up excluded."""

    cpu_seconds: float
    memory_bytes: int
    alarms: int


@dataclass
class Notebook:
    zeek: Zeek
    # Its trace is the user's, or the experiment's own if `has_trace` is false.
    recipe: Recipe
    has_trace: bool
    backend: str
    # Multiplies every size, for a quick look.
    scale: float
    files_only: bool
    scratch: Path
    progress: Progress
    on_row: Callable[[], object] = lambda: None
    rows: list[Row] = field(default_factory=list)

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def add(self, **row: Any) -> None:
        self.rows.append(row)
        self.on_row()

    def study(self, own: Trace | None = None) -> KnownSeed:
        folder, recipe = Path(mkdtemp(dir=self.scratch)), self.recipe
        if own and not self.has_trace:
            recipe = Recipe(
                own.write(folder / "own.pcap"), site=recipe.site, scripts=recipe.scripts
            )
        return study_seed(self.zeek, recipe, folder)

    @property
    def muster(self) -> list[str]:
        return script_arguments(self.zeek, self.recipe.scripts)

    def side_by_side(
        self,
        workload: Workload,
        variants: Mapping[str, Sequence[str]],
        meanwhile: Sequence[Callable[[], object]] = (),
    ) -> dict[str, Reading]:
        """One Zeek per variant, fed in turns on one core, so that what disturbs one disturbs all.

        The jobs in `meanwhile` run in pauses, evenly spread over the feed.
        """
        zeek = ["taskset", "-c", str(max(os.sched_getaffinity(0))), str(self.zeek.binary)]
        with TemporaryDirectory(dir=self.scratch) as folder, ExitStack() as stack:
            pcap = Path(folder, "load.pcap")
            write_traces(workload, [pcap], self.progress)
            scripts = [str(write_settings(Path(folder, "site.zeek"), workload.site)), _METER]
            children = {}
            for name, arguments in variants.items():
                command = [*zeek, "-r", "-", *arguments, *scripts]
                output = Path(mkdtemp(dir=pcap.parent), "output.txt")
                children[name] = stack.enter_context(Child(command, output, stdin=subprocess.PIPE))
            feed_in_turns(
                pcap.open("rb"), children.values(), _spread(meanwhile, pcap.stat().st_size)
            )
            return {name: reading_of(child) for name, child in children.items()}


def _spread(jobs: Sequence[Callable[[], object]], size: int) -> Callable[[int], None]:
    fed = done = 0

    def run_due_jobs(piece: int) -> None:
        nonlocal fed, done
        fed += piece
        while done < len(jobs) and fed / size >= (done + 0.5) / len(jobs):
            jobs[done]()
            done += 1

    return run_due_jobs


def reading_of(child: Child) -> Reading:
    if child.wait() != 0:
        raise ClusterFaultError(
            f"Zeek died ({child.last_words()}); check memory and any --load script"
        )
    home = child.output.parent
    seconds, memory = (home / "meter.txt").read_text().split()
    return Reading(float(seconds), int(memory), sum(1 for _ in read_log(home / ALARM_LOG)))
