"""The paper's state explosion: the cost of a packet as more copies run at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ...cluster.workload import Workload
from ...traffic.synth import Trace
from ..page import Plot, Table
from .notebook import Notebook, Reading, Row

METHOD = (
    "A standalone Zeek with Muster and one without read the same file in turns on one "
    "core, start-up excluded. Small factors are repeated and summed, in pauses of the largest, so "
    "that a machine whose speed drifts affects all alike. Bro fell from 4,900 to 3,600 "
    "packets a second between 100 and 500 staggered copies."
)

_FACTORS = (100, 500, 3200, 32000)
_ORDERS = ("staggered", "concatenated")
_COPIES_TO_MEASURE = 4000


def _short_visit() -> Trace:
    """Two attacks among a few requests. The paper's seed would be 21 GB at factor 32,000."""
    trace, ends = Trace(), ("198.51.100.7", "192.0.2.80")
    trace.fetch(0, *ends, [b"/", b"/style.css", b"/logo.png", b"/about.html"], 200)
    trace.fetch(1, *ends, [b"/../../../../etc/motd", b"/../../../etc/passwd"])
    return trace


def _readings(notebook: Notebook, workloads: Sequence[Workload]) -> list[list[dict[str, Reading]]]:
    """The runs of each workload. The last is the largest, and the others run in its pauses."""
    variants = {"bare": [], "muster": notebook.muster}
    runs: list[list[dict[str, Reading]]] = [[] for _ in workloads]

    def measure(index: int, meanwhile: Sequence[Callable[[], None]] = ()) -> None:
        runs[index].append(notebook.side_by_side(workloads[index], variants, meanwhile))

    turns = []
    for index, workload in enumerate(workloads[:-1]):
        repeats = notebook.scaled(_COPIES_TO_MEASURE) // workload.amplifier.factor
        repeats = min(max(repeats, 1), notebook.scaled(40))
        turns += [((repeat + 0.5) / repeats, index) for repeat in range(repeats)]
    measure(-1, [partial(measure, index) for _, index in sorted(turns)])
    return runs


def run(notebook: Notebook, _: str) -> None:
    staggered = notebook.study(_short_visit())
    for order in _ORDERS:
        known = replace(
            staggered, recipe=replace(staggered.recipe, concatenate=order != _ORDERS[0])
        )
        workloads = [known.workload(notebook.scaled(factor)) for factor in _FACTORS]
        for workload, runs in zip(workloads, _readings(notebook, workloads)):
            packets = workload.amplifier.packets * len(runs)
            bare, muster = (
                sum(run[v].cpu_seconds for run in runs) / packets * 1e6 for v in ("bare", "muster")
            )
            notebook.add(
                order=order,
                factor=workload.amplifier.factor,
                expected=workload.expected,
                found=min(run["muster"].alarms for run in runs),
                bare_us=bare,
                muster_us=muster,
                own_us=muster - bare,
                ratio=muster / bare,
                bare_mib=runs[-1]["bare"].memory_bytes >> 20,
                muster_mib=runs[-1]["muster"].memory_bytes >> 20,
            )


def parts(rows: Sequence[Row]) -> Iterator[Table | Plot]:
    series = {
        f"{order}, {name}": [(row["factor"], row[key]) for row in rows if row["order"] == order]
        for order in _ORDERS
        for name, key in (("with Muster", "muster_us"), ("without", "bare_us"))
    }
    yield Plot("Cost of a packet", "factor", "CPU microseconds", series, log_x=True)
    header = (
        "order",
        "factor",
        "alarms expected",
        "found",
        "Zeek µs",
        "with Muster µs",
        "Muster's own µs",
        "ratio",
        "Zeek MiB",
        "with Muster MiB",
    )
    yield Table("Figures", header, [list(row.values()) for row in rows])
