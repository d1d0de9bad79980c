"""The flags of config and check."""

from __future__ import annotations

import argparse
from pathlib import Path

from ...config.settings import HASH_TYPES
from .. import values
from .shared import MAX_WORKERS


def add_config(parser: argparse.ArgumentParser) -> None:
    add, number = parser.add_argument, values.whole_number
    add(
        "--workers",
        metavar="N",
        type=number(1, MAX_WORKERS),
        required=True,
        help="per interface and host",
    )
    add(
        "--host",
        metavar="H",
        type=values.host,
        action="append",
        help="a worker host; may be repeated (default: localhost)",
    )
    add(
        "--interface",
        metavar="NAME",
        type=values.interface,
        action="append",
        help="on each host; may be repeated (default: eth0)",
    )
    add(
        "--manager",
        metavar="H",
        type=values.host,
        help="the host of the other roles (default: the first)",
    )
    add("--proxies", metavar="N", type=number(1, 32), default=2, help="default: 2")
    add("--loggers", metavar="N", type=number(1, 256), default=1, help="default: 1")
    add(
        "--capture",
        type=str.lower,
        choices=("pf_ring", "zc", "af_packet", "erspan"),
        default="pf_ring",
        help="default: pf_ring",
    )
    add(
        "--hash",
        metavar="TYPE",
        type=str.lower,
        choices=HASH_TYPES,
        help="PF_RING's hash: %(choices)s (default: 2-tuple)",
    )
    add(
        "--libpcap",
        metavar="DIR",
        type=values.plain_path,
        help="holds PF_RING's libpcap, if Zeek is linked to another",
    )
    add(
        "--cores",
        metavar="N",
        type=number(0, 4096),
        help="pin for N plain cores, not this machine's; 0 pins nothing",
    )
    add(
        "--queues",
        metavar="N",
        type=number(1, 4096),
        help="the card's queues, for ZC on another host",
    )
    add(
        "--network",
        metavar="PREFIX",
        type=values.prefix,
        action="append",
        default=[],
        help="a local network; may be repeated",
    )
    add(
        "--sender",
        metavar="PREFIX",
        type=values.prefix,
        action="append",
        default=[],
        help="of an ERSPAN or VXLAN mirror; may be repeated (default for ERSPAN: any)",
    )
    add("--zeek-conf", action="store_true", help="write Zeek 9's zeek.conf instead")
    add("-o", "--out", metavar="DIR", type=Path, default=Path(), help="default: here")
    add("--force", action="store_true", help="change existing files, keeping backups")


def add_check(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "directory",
        metavar="DIR",
        type=Path,
        nargs="?",
        help="default: here if node.cfg is, else Zeek's etc",
    )
    add("--files-only", action="store_true", help="resolve no name and ask nothing of this host")
    add("--fix", action="store_true", help="correct what has one fix, keeping backups")
    for kind in ("rules", "exemptions", "patterns"):
        text = f"check only this file of {kind}, before it goes live; may be repeated"
        add(f"--{kind}", metavar="FILE", type=Path, action="append", default=[], help=text)
    add("--node-cfg", metavar="FILE", type=Path, help="if it is not in DIR")
    add("--networks", metavar="FILE", type=Path, help="networks.cfg, if it is not in DIR")
    add("--zeek", metavar="FILE", type=Path, help="the Zeek to check against")
    # The ZeekControl plugin runs the probes on the other hosts, and hands back their answers.
    add("--probes", action="store_true", help=argparse.SUPPRESS)
    add("--facts", type=Path, help=argparse.SUPPRESS)
