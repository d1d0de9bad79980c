"""Flags that several commands take."""

from __future__ import annotations

import argparse
from pathlib import Path

from .. import values

MAX_FACTOR = 1_000_000
MAX_WORKERS = 256


def add_trace(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "trace", metavar="TRACE", type=Path, help="pcap or pcapng, plain or gzipped; - for stdin"
    )
    parser.add_argument("--force", action="store_true", help="replace an earlier output")


def add_mtu(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--mtu", metavar="N", type=values.whole_number(68, 65535), help=text)


def add_copying(parser: argparse.ArgumentParser, factor_required: bool) -> None:
    add_mtu(parser, "segment or fragment larger IP packets")
    parser.add_argument(
        "--factor",
        metavar="N",
        type=values.whole_number(1, MAX_FACTOR),
        required=factor_required,
        help="the number of copies, each with its own addresses",
    )
    parser.add_argument(
        "--networks",
        metavar="FILE",
        type=Path,
        help="a networks.cfg with all of the trace's local networks (default: private space)",
    )
    parser.add_argument(
        "--dark",
        metavar="PREFIX",
        type=values.prefix,
        action="append",
        default=[],
        help="unused address space in the trace; may be repeated",
    )
    parser.add_argument(
        "--seed",
        metavar="N",
        type=values.whole_number(0, 2**64 - 1),
        default=0,
        help="picks the addresses; the same seed gives the same bytes (default: 0)",
    )
    parser.add_argument(
        "--concatenate", action="store_true", help="one copy after another, not interleaved"
    )


def add_output(parser: argparse.ArgumentParser, metavar: str, text: str) -> None:
    parser.add_argument("-o", "--out", metavar=metavar, type=Path, required=True, help=text)
