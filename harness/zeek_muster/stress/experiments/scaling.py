"""Tables 1 and 2 of "Stress Testing Cluster Bro": speed-up against the number of workers."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence

from ...cluster.layout import LOGGER, MANAGER, PROXY, WORKER
from ...cluster.replay import Shape
from ...cluster.workload import KnownSeed
from ..bench import Bench, factor_for_search
from ..page import Plot, Table
from ..projection import measure, of_role
from ..sealed import Setup, usual_capture
from .notebook import Notebook, Row

# Workers, factor and the paper's speed-up.
TABLES = {
    "table1": ((1, 500, 1.0), (2, 500, 1.8), (4, 500, 4.0), (8, 500, 9.8)),
    "table2": (
        *((1, 400, 1.0), (2, 800, 1.7), (4, 1600, 3.4)),
        *((8, 3200, 6.7), (16, 3200, 14.7), (24, 3200, 23.2), (31, 3200, 22.2)),
    ),
}

METHOD = (
    "Projected rates are packets over the busiest node's CPU time, less start-up and idling, in a "
    "real cluster that reads files and keeps state: what it would do with a core for every node. "
    "It has two proxies, and a logger for every 8 workers. Where workers share a core, Muster's "
    "polls are slowed by as much as the workers are. The speed-up is over a cluster of one worker, "
    "which reads one worker's share at the same time, so that the machine's load cancels. The hash "
    "alone allows all packets over the busiest worker's. A role saturates at the number of workers "
    "at which its busiest thread would need a whole core, if it got no more nodes; a node that is "
    "held to one core saturates sooner. Live rates are searched for where the machine has a core "
    "for each worker."
)

_ROLES = (MANAGER, PROXY, LOGGER)


def _saturation(seconds: dict[str, float], working: float) -> dict[str, int]:
    """For each role, the workers at which its busiest node would be as busy as one of them."""
    return {role: round(working / max(of_role(role, seconds))) for role in _ROLES}


def _projected(notebook: Notebook, known: KnownSeed, workers: int, factor: int) -> Row:
    loads = [
        (Shape(number, 2, notebook.backend), math.ceil(factor * number / workers))
        for number in dict.fromkeys((workers, 1))
    ]
    measured = measure(notebook.zeek, known, loads, notebook.scratch, notebook.progress)
    work, alone = measured[0], measured[-1]
    working = sum(of_role(WORKER, work.seconds))
    return {
        "found": work.replay.count.found,
        "projected_pps": work.pps,
        "one_worker_pps": alone.pps,
        "speed_up_over_one_worker": work.pps / alone.pps,
        "busy_seconds": work.seconds,
        "hash_allows": work.hash_allows,
        "saturates_at": _saturation(work.seconds, working),
        "thread_saturates_at": _saturation(work.thread_seconds, working),
    }


def _live(notebook: Notebook, known: KnownSeed, workers: int, factor: int) -> float | None:
    if notebook.files_only or workers > len(os.sched_getaffinity(0)):
        return None
    shape = Shape(workers, 2, notebook.backend)
    setup = Setup(shape, known.recipe.scripts, usual_capture(notebook.zeek), notebook.scaled(16))
    factor = max(factor, factor_for_search(known, setup))
    return (
        Bench(notebook.zeek, known, factor, setup, notebook.scratch, notebook.progress).search().pps
    )


def run(notebook: Notebook, name: str) -> None:
    known = notebook.study()
    for workers, full_factor, paper in TABLES[name]:
        factor = notebook.scaled(full_factor)
        notebook.add(
            workers=workers,
            factor=factor,
            expected=known.workload(factor).expected,
            **_projected(notebook, known, workers, factor),
            paper_speed_up=paper,
            live_pps=_live(notebook, known, workers, factor),
        )


def _workers_alone(row: Row) -> float:
    """The speed-up if no other role held the workers back."""
    busy: dict[str, float] = row["busy_seconds"]
    return float(row["speed_up_over_one_worker"]) * max(busy.values()) / max(of_role(WORKER, busy))


def parts(rows: Sequence[Row]) -> Iterator[Table | Plot]:
    series = {
        "Muster, projected": [(r["workers"], r["speed_up_over_one_worker"]) for r in rows],
        "its workers alone": [(r["workers"], _workers_alone(r)) for r in rows],
        "Bro in 2007, live": [(r["workers"], r["paper_speed_up"]) for r in rows],
        "0.9 N": [(r["workers"], 0.9 * r["workers"]) for r in rows[1:]],
    }
    yield Plot("Speed-up", "workers", "times one worker", series)
    columns = (
        "factor",
        "expected",
        "found",
        "live_pps",
        "projected_pps",
        "speed_up_over_one_worker",
        "paper_speed_up",
    )
    yield Table(
        "Rates",
        (
            "workers",
            "factor",
            "alarms expected",
            "found",
            "live /s",
            "projected /s",
            "projected speed-up",
            "the paper's",
            "workers alone",
            "the hash allows",
        ),
        [
            (
                row["workers"],
                *(row[key] for key in columns),
                _workers_alone(row),
                row["hash_allows"],
            )
            for row in rows
        ],
    )
    for key, case in (("thread_saturates_at", ""), ("saturates_at", " on one core")):
        limits = [(row["workers"], row[key]) for row in rows[1:]]
        yield Table(
            f"Workers at which each role would saturate{case} (a projection)",
            ("measured with", *_ROLES, "first"),
            [(workers, *limit.values(), min(limit, key=limit.get)) for workers, limit in limits],
        )
