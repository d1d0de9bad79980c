"""The flags of amplify, balance and mirror."""

from __future__ import annotations

import argparse

from ...config.settings import HASH_TYPES
from .. import values
from .shared import MAX_WORKERS, add_copying, add_mtu, add_output, add_trace


def add_amplify(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    add_copying(parser, factor_required=True)
    add_output(parser, "OUT", "the pcap to write; - for stdout")


def add_balance(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_trace(parser)
    add("--workers", metavar="N", type=values.whole_number(1, MAX_WORKERS), required=True)
    add(
        "--hash",
        metavar="TYPE",
        type=str.lower,
        choices=("pair", "outer-pair", *HASH_TYPES),
        default="pair",
        help="%(choices)s; all but the first two are PF_RING's (default: pair, the innermost)",
    )
    add(
        "--macs",
        metavar="MAC,...",
        type=values.macs,
        nargs="?",
        const=[],
        help="write one file, addressed to the workers (default: from 02:00:00:01:00:01 up)",
    )
    add_output(parser, "DIR", "for the files")


def add_mirror(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    feeds = ("rspan", "gre", "erspan1", "erspan2", "erspan3", "vxlan")
    parser.add_argument("--feed", type=str.lower, choices=feeds, required=True)
    parser.add_argument(
        "--id",
        metavar="N",
        type=values.whole_number(1, 4094),
        default=999,
        help="the VLAN, ERSPAN session or VXLAN network (default: 999)",
    )
    add_mtu(parser, "fragment the tunnel's packets past this size (default: never)")
    add_output(parser, "OUT", "the pcap to write; - for stdout")
