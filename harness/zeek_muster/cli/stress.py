"""zeek-muster stress"""

from __future__ import annotations

import json
import os
import sys
from argparse import Namespace
from dataclasses import replace
from typing import Any

from ..cluster.namespace import Namespace as Network
from ..cluster.namespace import find_tool
from ..cluster.workload import study_seed
from ..cluster.zeek import Zeek, find_zeek
from ..config.probe import interface_facts
from ..errors import InputError
from ..stress.advice import Advice, advise
from ..stress.bench import Bench, Target, factor_for_search
from ..stress.books import CLUSTER, DETECTION, LOGGER, MANAGER, WORKER
from ..stress.deployed import find_status
from ..stress.report import Outcome, trial_tables
from ..stress.results import REPORT_FILE, Results
from ..stress.sealed import Setup, usual_capture
from ..stress.search import Search
from ..stress.sender import Rate
from .display import print_figures, progress_line, remark_lines
from .options import recipe_from, shape_from

# The test network's cables take 9,216 bytes, which leaves room for a tunnel's headers.
_SEALED_MTU = 9000


def _confirmed_target(options: Namespace, zeek: Zeek) -> tuple[Target, int]:
    """The deployed cluster, and the MTU of the way to it."""
    name, card = options.interface, interface_facts(options.interface)
    if options.sensor_hosts or options.feed != "direct":
        raise InputError(
            "--interface sends the trace as it is; leave out --sensor-hosts and --feed"
        )
    if card is None or not card["up"]:
        raise InputError(f"--interface: {name} is absent or down; pick one from: ip link")
    if not options.yes:
        warning = f"This sends attack traffic out of {name}, and the cluster will alarm on it"
        if not sys.stdin.isatty():
            raise InputError(f"{warning}; add --yes to confirm")
        print(f"{warning}. Type {name} to go on: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip() != name:
            raise InputError("not confirmed, so nothing was sent; type the name or add --yes")
    if os.geteuid():
        raise InputError(f"sending on {name} takes root; run this with sudo")
    spool = options.spool or zeek.binary.resolve().parents[1] / "spool"
    find_status(spool)
    return Target(name, spool), min(card["mtu"], _SEALED_MTU)


def _print_outcome(outcome: Outcome, results: Results) -> None:
    for table in trial_tables(outcome.bench.trials):
        shown = slice(-1) if table.title == "Trials" else slice(None)
        print_figures(table.title, table.header[shown], [row[shown] for row in table.rows])
    if outcome.advice:
        table = outcome.advice.table
        print_figures(table.title, table.header, table.rows)
        print(outcome.advice.text)
    for line in remark_lines(outcome.bench.known.seed.remarks):
        print(line)
    print(f"the report is {results.out / REPORT_FILE}\n{outcome.verdict}")


def main(options: Namespace) -> int:
    zeek, recipe = find_zeek(), recipe_from(options)
    find_tool("tcpreplay", "tcpreplay")
    if options.sensor_hosts and options.feed == "span":
        raise InputError("--feed span is a mirror within one host; leave out --sensor-hosts")
    results = Results(options.out, options.force, zeek)
    target, mtu = _confirmed_target(options, zeek) if options.interface else (None, _SEALED_MTU)
    shape, capture = shape_from(options, zeek), usual_capture(zeek)
    setup = Setup(shape, recipe.scripts, capture, options.ring, options.feed, options.sensor_hosts)
    searches: list[Search] | None = None if options.rate or options.mbps else []

    with results.scratch() as scratch, progress_line() as progress:
        if target is None:
            Network(scratch).kill()
        known = study_seed(zeek, replace(recipe, mtu=min(recipe.mtu or mtu, mtu)), scratch)
        factor = recipe.factor if searches is None else factor_for_search(known, setup)
        bench = Bench(zeek, known, factor, setup, scratch, progress, target)

        def save(finished: bool, advice: Advice | None = None) -> dict[str, Any]:
            outcome = Outcome(bench, searches, finished, advice)
            return results.save(outcome.content(), outcome.page(results.machine_line))

        bench.on_trial = lambda: save(finished=False)
        if searches is None:
            bench.try_rate(bench.load.rate_of(options.mbps) if options.mbps else Rate(options.rate))
        else:
            for _ in range(options.searches):
                searches.append(bench.search())
        content, advice = save(finished=True), None
        # The times of a cluster that miscounts or dies would mislead.
        if content["passed"] or content["stage"] not in (CLUSTER, DETECTION, LOGGER, MANAGER):
            pps = options.plan or content["highest_pps"] or bench.trials[-1].asked_pps
            advice = advise(bench, pps, has_lagged=content["stage"] == WORKER)
            content = save(True, advice)
    if options.json:
        print(json.dumps(content))
    else:
        _print_outcome(Outcome(bench, searches, True, advice), results)
    return 0 if content["passed"] else 1
