"""The flags of try and explain."""

from __future__ import annotations

import argparse
from pathlib import Path

from .. import values


def _add_files(parser: argparse.ArgumentParser, flag: str, text: str) -> None:
    parser.add_argument(
        flag, metavar="FILE", type=Path, action="append", help=f"{text}; may be repeated"
    )


def _add_setup(parser: argparse.ArgumentParser) -> None:
    add, site = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    _add_files(parser, "--rules", "a rule file to use instead of the site's")
    _add_files(parser, "--exemptions", "an exemption file to use instead of the site's")
    site("--site", metavar="DIR", type=Path, help="holds zeekctl.cfg (default: Zeek's etc)")
    site("--no-site", action="store_true", help="use none of the site's files")
    add(
        "--local",
        metavar="NET",
        type=values.prefix,
        action="append",
        help="a local network, instead of the site's and private space; may be repeated",
    )
    add(
        "--load",
        metavar="SCRIPT",
        action="append",
        default=[],
        help="a Zeek script with settings, such as local; may be repeated",
    )
    add(
        "--server",
        metavar="ADDRESS",
        type=values.address,
        action="append",
        default=[],
        help="the web server; give it twice for IPv4 and IPv6",
    )
    add("--port", metavar="N", type=values.whole_number(1, 65535), help="its port (default: 80)")
    add("--host", metavar="NAME", type=values.host, help="the Host header, where none is given")


def add_try(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "logs",
        metavar="LOG",
        type=Path,
        nargs="+",
        help="an access or authentication log, http.log, conn.log, ssh.log or iptables log,"
        " or a folder of them; plain or compressed; - for stdin",
    )
    add("--all", action="store_true", help="list each alarm, not only the totals")
    add("--out", metavar="DIR", type=Path, help="leave logs there, for digest and who")
    add("--force", action="store_true", help="replace an earlier result in it")
    _add_files(parser, "--patterns", "a file of login patterns to use instead of the site's")
    _add_files(parser, "--new-rules", "show what changes when this replaces the rule files")
    _add_files(parser, "--new-exemptions", "the same for the exemption files")
    _add_setup(parser)


def add_explain(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="a path and query, or a whole URL; put it in single quotes")
    add("--method", metavar="NAME", type=values.method, default="GET", help="default: GET")
    add(
        "--status",
        metavar="N",
        type=values.whole_number(0, 999),
        default=404,
        help="of the reply; 0 for none (default: 404)",
    )
    add("--client", metavar="ADDRESS", type=values.address, help="default: 198.51.100.7")
    _add_setup(parser)
