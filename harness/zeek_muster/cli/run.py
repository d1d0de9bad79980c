"""zeek-muster run"""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..cluster.layout import standard_nodes
from ..cluster.replay import Replay, Shape, replay
from ..cluster.workload import Workload, prepare_workload
from ..cluster.zeek import find_zeek
from ..output import new_directory, write_json
from .display import aligned, progress_line, remark_lines
from .options import recipe_from, shape_from

RESULT_FILE = "result.json"
RESULT_FORMAT = 1

_NODE_FIELDS = (
    *("packets", "content_gaps", "cpu_seconds", "memory_bytes"),
    *("raised", "delivered", "pending", "folded", "shed", "resent"),
)


def _result(workload: Workload, shape: Shape, outcome: Replay) -> dict[str, Any]:
    names = [node.name for node in standard_nodes(shape.workers, shape.proxies)]
    return {
        "format": RESULT_FORMAT,
        "passed": outcome.fault is None,
        "fault": outcome.fault,
        **asdict(outcome.count),
        "trace": workload.amplifier.seed.name,
        "factor": workload.amplifier.factor,
        **asdict(shape),
        "packets": workload.amplifier.packets,
        "content_gaps": outcome.last.total("content_gaps"),
        "seconds": round(outcome.seconds, 2),
        "remarks": workload.amplifier.seed.remarks,
        "nodes": {
            name: {field: getattr(outcome.last.nodes[name], field) for field in _NODE_FIELDS}
            for name in names
        },
    }


def _print_result(result: dict[str, Any], out: Path) -> None:
    counts = ("packets", "raised", "content_gaps", "cpu_seconds")
    rows = [
        (name, *(node[field] for field in counts), node["memory_bytes"] >> 20)
        for name, node in result["nodes"].items()
    ]
    table = aligned([("node", "packets", "alarms", "gaps", "CPU s", "memory MiB"), *rows])
    print(*table, "", *remark_lines(result["remarks"]), sep="\n")
    print(
        f"{result['packets']:,} packets in {result['seconds']:.1f} s on {result['backend']}, "
        f"{result['content_gaps']:,} content gaps; logs are in {out}"
    )
    tally = f"found {result['found']:,} of {result['expected']:,} expected alarms"
    print(f"PASS: {tally}" if result["passed"] else f"FAIL: {tally}: {result['fault']}")


def main(options: Namespace) -> int:
    recipe, zeek = recipe_from(options), find_zeek()
    shape = shape_from(options, zeek)
    with new_directory(options.out, options.force, RESULT_FILE) as out:
        with TemporaryDirectory(dir=out) as scratch, progress_line() as progress:
            workload = prepare_workload(zeek, recipe, Path(scratch))
            outcome = replay(zeek, workload, shape, recipe.scripts, Path(scratch), out, progress)
        result = _result(workload, shape, outcome)
        write_json(out / RESULT_FILE, result)
    if options.json:
        print(json.dumps(result))
    else:
        _print_result(result, options.out)
    return 0 if result["passed"] else 1
