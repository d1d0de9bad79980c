"""The flags of run, stress and experiment."""

from __future__ import annotations

import argparse
from pathlib import Path

from .. import values
from .shared import MAX_WORKERS, add_copying, add_trace


def _add_running(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        type=str.lower,
        choices=("broker", "zeromq"),
        help="default: as zeekctl's, which is Broker on Zeek 8.0 and ZeroMQ after",
    )
    parser.add_argument(
        "--load",
        metavar="SCRIPT",
        action="append",
        default=[],
        help="a Zeek script for every node; may be repeated",
    )
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="for the results")


def add_run(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    add_copying(parser, factor_required=False)
    parser.add_argument(
        "--workers",
        metavar="N",
        type=values.whole_number(1, MAX_WORKERS),
        default=2,
        help="default: 2",
    )
    parser.add_argument(
        "--proxies", metavar="N", type=values.whole_number(1, 32), default=2, help="default: 2"
    )
    parser.add_argument(
        "--expect",
        metavar="N",
        type=values.whole_number(0, 10**12),
        help="alarms to expect (default: those of a standalone pass, times the factor)",
    )
    _add_running(parser)


def add_stress(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_run(parser)
    pace = parser.add_mutually_exclusive_group().add_argument
    pace(
        "--rate",
        metavar="PPS",
        type=values.number(1, 10**9),
        help="judge one rate, in packets a second",
    )
    pace(
        "--mbps",
        metavar="N",
        type=values.number(0.001, 10**6),
        help="the same in megabits a second",
    )
    pace(
        "--searches",
        metavar="N",
        type=values.whole_number(1, 20),
        default=1,
        help="search this many times (default: once)",
    )
    add(
        "--plan",
        metavar="PPS",
        type=values.number(1, 10**10),
        help="advise the nodes for this rate (default: for the one that was tested)",
    )
    add(
        "--ring",
        metavar="MIB",
        type=values.whole_number(1, 2047),
        default=16,
        help="each worker's capture ring, unless it is PF_RING's (default: 16)",
    )
    add(
        "--feed",
        type=str.lower,
        choices=("direct", "span", "rspan", "erspan"),
        default="direct",
        help="default: direct",
    )
    add(
        "--sensor-hosts",
        action="store_true",
        help="a host per worker, behind a bridge and the MAC-rewriting balancer",
    )
    add(
        "--interface",
        metavar="NAME",
        type=values.interface,
        help="send on this real interface, to a deployed cluster",
    )
    add("--spool", metavar="DIR", type=Path, help="that cluster's SpoolDir (default: Zeek's spool)")
    add("--yes", action="store_true", help="confirm --interface")


def add_experiment(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", choices=("table1", "table2", "state", "feeds", "rules"))
    add("--trace", metavar="TRACE", type=Path, help="default: the experiment's own")
    add("--networks", metavar="FILE", type=Path, help="a networks.cfg for that trace")
    add(
        "--scale",
        metavar="X",
        type=values.number(0.001, 30),
        default=1.0,
        help="multiplies every size (default: 1)",
    )
    add("--files-only", action="store_true", help="no live searches, and so no need for root")
    add("--force", action="store_true", help="replace an earlier output")
    _add_running(parser)
