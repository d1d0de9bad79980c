"""Tables 1 and 2 of "Stress Testing Cluster Bro": speed-up against the number of workers."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ...cluster.layout import LOGGER, MANAGER, PROXY, WORKER
from ...cluster.replay import Progress, Replay, Shape, replay
from ...cluster.workload import KnownSeed, Workload
from ..bench import Bench, factor_for_search
from ..page import Plot, Table
from ..sealed import Setup, usual_capture
from .notebook import Notebook, Row, reading_of

# Workers, factor and the paper's speed-up. No workers stands for a standalone Zeek.
TABLES = {
    "table1": ((0, 500, 1.0), (2, 500, 1.8), (4, 500, 4.0), (8, 500, 9.8)),
    "table2": (
        *((0, 400, 1.0), (2, 800, 1.7), (4, 1600, 3.4)),
        *((8, 3200, 6.7), (16, 3200, 14.7), (24, 3200, 23.2), (31, 3200, 22.2)),
    ),
}

METHOD = (
    "Projected rates are packets over the busiest node's CPU time, start-up excluded, in a real "
    "cluster that reads files: what it would do with a core for every node. It has two proxies, "
    "and a logger for every 8 workers. Where workers share a core, Muster's polls are slowed by as "
    "much as the workers are. The speed-up is over the same cluster with one worker. Each cluster "
    "is timed against a standalone Zeek that reads one worker's share at the same time, which "
    "cancels the machine's load. The hash alone allows all packets over the busiest worker's. A "
    "role saturates at the number of workers at which its busiest thread would need a whole core, "
    "if it got no more nodes; a node that is held to one core saturates sooner. Live rates are "
    "searched for where the machine has a core for each worker."
)

_ROLES = (MANAGER, PROXY, LOGGER)
_WORKERS_PER_LOGGER = 8


def _alone(notebook: Notebook, workload: Workload) -> Row:
    with notebook.standalone(workload) as standalone:
        reading = reading_of(standalone())
    pps = workload.amplifier.packets / reading.cpu_seconds
    return {"projected_pps": pps, "projected_speed_up": 1.0, "found": reading.alarms}


def _replay(notebook: Notebook, workload: Workload, workers: int, progress: Progress) -> Replay:
    with TemporaryDirectory(dir=notebook.scratch) as folder:
        return replay(
            notebook.zeek,
            workload,
            Shape(workers, 2, notebook.backend),
            notebook.recipe.scripts,
            Path(folder),
            Path(folder),
            progress,
            loggers=math.ceil(workers / _WORKERS_PER_LOGGER),
            crowding=max(1, workers / len(os.sched_getaffinity(0))),
        )


def _saturation(seconds: Mapping[str, float], working: float) -> dict[str, int]:
    """For each role, the workers at which its busiest node would be as busy as one of them."""
    return {
        role: round(working / max(1e-3, *(s for n, s in seconds.items() if n.startswith(role))))
        for role in _ROLES
    }


def _projected(notebook: Notebook, known: KnownSeed, workers: int, factor: int) -> Row:
    workload = known.workload(factor)
    if not workers:
        return _alone(notebook, workload)
    share = known.workload(math.ceil(factor / workers))
    with notebook.standalone(share) as standalone:

        def progress(stage: str, done: int, total: int) -> None:
            if stage == "replay":
                standalone()
            notebook.progress(stage, done, total)

        outcome = _replay(notebook, workload, workers, progress)
        standalone_pps = share.amplifier.packets / reading_of(standalone()).cpu_seconds
    packets = workload.amplifier.packets
    busy = {name: max(outcome.busy_seconds(name), 1e-3) for name in outcome.last.nodes}
    working = sum(seconds for name, seconds in busy.items() if name.startswith(WORKER))
    return {
        "projected_pps": packets / max(busy.values()),
        "projected_speed_up": packets / max(busy.values()) / standalone_pps,
        "standalone_pps": standalone_pps,
        "found": outcome.count.found,
        "busy_seconds": busy,
        "hash_allows": packets / max(node.packets for node in outcome.last.nodes.values()),
        "saturates_at": _saturation(busy, working),
        "thread_saturates_at": _saturation(outcome.thread_seconds, working),
    }


def _live(notebook: Notebook, known: KnownSeed, workers: int, factor: int) -> float | None:
    if notebook.files_only or not 0 < workers <= len(os.sched_getaffinity(0)):
        return None
    shape = Shape(workers, 2, notebook.backend)
    setup = Setup(shape, known.recipe.scripts, usual_capture(notebook.zeek), notebook.scaled(16))
    factor = max(factor, factor_for_search(known, setup))
    return (
        Bench(notebook.zeek, known, factor, setup, notebook.scratch, notebook.progress).search().pps
    )


def run(notebook: Notebook, name: str) -> None:
    known = notebook.study()
    # A standalone Zeek also formats its own logs, so it would flatter a worker.
    one_worker = _projected(notebook, known, 1, notebook.scaled(TABLES[name][0][1]))
    for workers, full_factor, paper in TABLES[name]:
        factor = notebook.scaled(full_factor)
        row = _projected(notebook, known, workers, factor)
        notebook.add(
            workers=workers,
            factor=factor,
            expected=known.workload(factor).expected,
            **row,
            speed_up_over_one_worker=row["projected_speed_up"] / one_worker["projected_speed_up"],
            paper_speed_up=paper,
            live_pps=_live(notebook, known, workers, factor),
        )


def _workers_alone(row: Row) -> float:
    """The speed-up if no other role held the workers back."""
    busy: dict[str, float] = row.get("busy_seconds", {WORKER: 1})
    busiest_worker = max(seconds for name, seconds in busy.items() if name.startswith(WORKER))
    return float(row["speed_up_over_one_worker"]) * max(busy.values()) / busiest_worker


def parts(rows: Sequence[Row]) -> Iterator[Table | Plot]:
    series = {
        "Muster, projected": [(r["workers"] or 1, r["speed_up_over_one_worker"]) for r in rows],
        "its workers alone": [(r["workers"] or 1, _workers_alone(r)) for r in rows],
        "Bro in 2007, live": [(r["workers"] or 1, r["paper_speed_up"]) for r in rows],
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
                str(row["workers"] or "standalone"),
                *(row[key] for key in columns),
                _workers_alone(row),
                row.get("hash_allows"),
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
