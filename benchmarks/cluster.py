"""The border mix on clusters: what Muster costs a worker, and how many workers each role serves.

Two clusters that differ only in Muster run at once. Their workers share one core and read the same
packets, and all other nodes have the other cores. The roles' figures are projections.
"""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from ipaddress import ip_network
from pathlib import Path
from tempfile import mkdtemp

from zeek_muster.cluster.layout import WORKER, backend_script, layout_script, standard_nodes
from zeek_muster.cluster.process import Child
from zeek_muster.cluster.replay import Shape
from zeek_muster.cluster.workload import Recipe, study_seed
from zeek_muster.cluster.zeek import find_zeek
from zeek_muster.config.networks import Site
from zeek_muster.stress import projection

from . import cost, mixes
from .measure import PROJECT, Figure

_RUNS, _PATIENCE_SECONDS, _WORKERS = 3, 300, 8
_WORKER_BUDGET = {"zeromq": 1.15, "broker": 1.20}
_METER = Path(__file__).with_name("worker-meter.zeek")


def _start(stack: ExitStack, trace: Path, backend: str, scripts: list[Path]) -> Path:
    """Returns the worker's directory."""
    zeek, nodes = find_zeek(), standard_nodes(1, 2)
    home = Path(mkdtemp(dir=trace.parent))
    (home / "cluster-layout.zeek").write_text(layout_script(nodes))
    (home / "backend.zeek").write_text(backend_script(zeek, backend, nodes))
    *others, last = map(str, sorted(os.sched_getaffinity(0)))
    for node in nodes:
        is_worker = node.role == WORKER
        command: list[str | Path] = ["taskset", "-c", last if is_worker else ",".join(others)]
        command += [zeek.binary, "-C", *["-r", str(trace)] * is_worker, home / "backend.zeek"]
        command += [*scripts, cost.write_site(trace.parent), _METER]
        env = {"CLUSTER_NODE": node.name, "ZEEKPATH": f"{home}:{zeek.search_path}"}
        env["ZEEK_DEFAULT_LISTEN_ADDRESS"] = node.address
        (home / node.name).mkdir()
        stack.enter_context(Child(command, home / node.name / "output.txt", env))
    return home / nodes[-1].name


def _await(paths: list[Path]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not all(path.exists() and path.read_text() for path in paths):
        if time.monotonic() > deadline:
            raise RuntimeError(f"a worker has not written {paths[0].name}")
        time.sleep(0.2)


def worker_ratio(trace: Path, backend: str) -> float:
    with ExitStack() as stack:
        workers = [_start(stack, trace, backend, each) for each in ([], [PROJECT / "scripts"])]
        _await([worker / "connected" for worker in workers])
        for worker in workers:
            (worker / "released").touch()
        _await([worker / "seconds" for worker in workers])
        bare, muster = (float((worker / "seconds").read_text()) for worker in workers)
    return muster / bare


def served_workers(scratch: Path, recipe: Recipe, factor: int | None) -> dict[str, float]:
    """By role: the workers at which its busiest thread would need a whole core."""
    known = study_seed(find_zeek(), recipe, Path(mkdtemp(dir=scratch)), count_gaps=False)
    load = Shape(_WORKERS, 2, "zeromq"), factor
    (work,) = projection.measure(find_zeek(), known, [load], scratch, lambda *_: None)
    total = sum(projection.of_role(WORKER, work.seconds))
    roles = "proxy", "manager"
    return {role: total / max(projection.of_role(role, work.thread_seconds)) for role in roles}


def run(scratch: Path) -> Iterator[Figure]:
    trace = mixes.write(scratch / "border.pcap", "border", mixes.MIXES["border"])
    for backend, budget in _WORKER_BUDGET.items():
        ratio = statistics.median(worker_ratio(trace, backend) for _ in range(_RUNS))
        yield Figure(f"border: a worker's CPU ratio on {backend}", ratio, at_most=budget)

    (scratch / "checksums.zeek").write_text("redef ignore_checksums = T;")
    site = Site((ip_network(mixes.LOCAL_NET),))
    recipe = Recipe(trace, site=site, scripts=(str(scratch / "checksums.zeek"),))
    for role, workers in served_workers(scratch, recipe, None).items():
        yield Figure(f"border: projected workers, {role}", workers, at_least=64)

    paper = Recipe(PROJECT / "traces/paper.pcap", 800, site=Site((ip_network("192.0.2.0/24"),)))
    yield Figure(
        "the paper's seed: projected workers, proxy",
        served_workers(scratch, paper, paper.factor)["proxy"],
        at_least=256,
    )
