"""zeek-muster experiment"""

from __future__ import annotations

import json
from argparse import Namespace
from typing import Any

from ..cluster.namespace import Namespace as Network
from ..cluster.workload import Recipe
from ..cluster.zeek import find_zeek, packaged
from ..config.networks import Site, read_networks
from ..errors import InputError
from ..stress.experiments import feeds, rules, scaling, state
from ..stress.experiments.notebook import Notebook, Row
from ..stress.page import Page, Table
from ..stress.results import REPORT_FILE, Results
from .display import print_figures, progress_line
from .options import backend_from

_EXPERIMENTS = {
    "table1": ("The paper's Table 1: a fixed load on more workers", scaling),
    "table2": ("The paper's Table 2: a load that grows with the cluster", scaling),
    "state": ("The cost of a packet against the number of copies", state),
    "feeds": ("Direct, SPAN, RSPAN and ERSPAN feeds under a SYN scan", feeds),
    "rules": ("Throughput against the number of URL rules", rules),
}


def _recipe(options: Namespace) -> Recipe:
    own_networks = None if options.trace else packaged("traces") / "networks.cfg"
    networks = options.networks or own_networks
    return Recipe(
        options.trace or packaged("traces") / "paper.pcap",
        site=Site(read_networks(networks)) if networks else None,
        scripts=tuple(options.load),
        mtu=9000,
    )


def _verdict(rows: list[Row], finished: bool) -> tuple[bool, str]:
    counted = [row for row in rows if "expected" in row]
    wrong = sum(not 0 < row["expected"] == row["found"] for row in counted)
    if not finished:
        return False, f"UNFINISHED: these are the first {len(rows)} measurements"
    if wrong:
        return (
            False,
            f"FAIL: the alarm count is wrong or zero in {wrong} of {len(rows)} measurements",
        )
    return True, f"DONE: {len(rows)} measurements" + ", each with exact alarm counts" * bool(
        counted
    )


def main(options: Namespace) -> int:
    zeek, (title, experiment) = find_zeek(), _EXPERIMENTS[options.name]
    if options.files_only and experiment is feeds:
        raise InputError("the feeds are live by nature; leave out --files-only")
    results = Results(options.out, options.force, zeek)
    with results.scratch() as scratch, progress_line() as progress:
        if experiment in (scaling, feeds) and not options.files_only:
            Network(scratch).kill()
        notebook = Notebook(
            zeek=zeek,
            recipe=_recipe(options),
            has_trace=options.trace is not None,
            backend=backend_from(options, zeek),
            scale=options.scale,
            files_only=options.files_only,
            scratch=scratch,
            progress=progress,
        )

        def save(finished: bool) -> dict[str, Any]:
            passed, verdict = _verdict(notebook.rows, finished)
            source = (
                f"The trace is {options.trace or 'the built-in one'}, at scale {options.scale:g}."
            )
            notes = [experiment.METHOD, f"{source} {results.machine_line}"]
            content = {
                "command": "experiment",
                "experiment": options.name,
                "finished": finished,
                "passed": passed,
                "verdict": verdict,
                "trace": options.trace and str(options.trace),
                "scale": options.scale,
                "backend": notebook.backend,
                "rows": notebook.rows,
            }
            page = Page(title, verdict, passed, notes, list(experiment.parts(notebook.rows)))
            return results.save(content, page)

        notebook.on_row = lambda: save(finished=False)
        experiment.run(notebook, options.name)
        content = save(finished=True)
    if options.json:
        print(json.dumps(content))
    else:
        for part in experiment.parts(notebook.rows):
            if isinstance(part, Table):
                print_figures(part.title, part.header, part.rows)
        print(f"the report is {options.out / REPORT_FILE}\n{content['verdict']}")
    return 0 if content["passed"] else 1
