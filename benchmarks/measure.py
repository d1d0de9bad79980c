"""What the benchmarks share."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from zeek_muster.cluster.process import Child
from zeek_muster.cluster.turns import feed_in_turns
from zeek_muster.cluster.zeek import Zeek

PROJECT = Path(__file__).resolve().parents[1]

# The most that each counted figure may be. Lower one whenever a change allows it.
BUDGET: dict[str, dict[str, float]] = json.loads((PROJECT / "benchmarks/budget.json").read_text())


def _number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 3}f}"


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    # The same figure for the revision that BASELINE names.
    baseline: float | None = None

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        line = f"{self.what:<72}{_number(self.value):>12}"
        if self.baseline is not None:
            line += f"  baseline {_number(self.baseline)}"
        for word, target in (("at least", self.at_least), ("at most", self.at_most)):
            if target is not None:
                line += f"  {'MISSED' if self.missed else 'met'}: {word} {target:,}"
        return line


def side_by_side(
    zeek: Zeek,
    pcap: Path,
    variants: Mapping[str, Sequence[str]],
    check: Callable[[str, Path], None] = lambda _name, _logs: None,
) -> dict[str, float]:
    """CPU seconds of one Zeek per variant, start-up included.

    They share one core and are fed in turns, so that whatever disturbs one disturbs all.
    `check` is given each variant's name and the directory of its logs.
    """
    core = str(max(os.sched_getaffinity(0)))
    with ExitStack() as stack:
        children = {}
        for name, scripts in variants.items():
            home = Path(stack.enter_context(TemporaryDirectory(dir=pcap.parent)))
            command = ["taskset", "-c", core, str(zeek.binary), "-r", "-", *scripts]
            child = Child(command, home / "output.txt", stdin=subprocess.PIPE)
            children[name] = stack.enter_context(child)
        feed_in_turns(pcap.open("rb"), children.values())
        seconds, failures = {}, []
        for name, child in children.items():
            _, status, usage = os.wait4(child.pid, 0)
            seconds[name] = usage.ru_utime + usage.ru_stime
            if status:
                failures.append(f"{name}: {child.output.read_text()}")
        if failures:
            raise RuntimeError(f"Zeek failed for {''.join(failures)}")
        for name, child in children.items():
            check(name, child.output.parent)
    return seconds
