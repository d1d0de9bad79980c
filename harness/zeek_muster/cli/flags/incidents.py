"""The flags of incidents."""

from __future__ import annotations

import argparse
import re
from datetime import datetime, timedelta, timezone
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path

from .. import values

TABLE_ROWS, PAGE_ROWS = 50, 1000

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def _moment(text: str) -> datetime:
    """In UTC, without a zone."""
    try:
        if ago := re.fullmatch(r"(\d+)([mhd])", text):
            moment = datetime.now(timezone.utc) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        elif re.fullmatch(r"\d{9,10}(\.\d+)?", text):
            moment = datetime.fromtimestamp(float(text), timezone.utc)
        else:
            moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
        return moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time like 2025-03-14, 2025-03-14T09:30, 1741944600 or 24h"
        ) from None


def _source(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(re.sub(r"[][]", "", text), strict=False)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not an address or a prefix like 198.51.100.0/24"
        ) from None


def _add_logs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "logs",
        metavar="LOGS",
        type=Path,
        nargs="+",
        help="Zeek's log files, or folders to search; TSV or JSON, plain or compressed",
    )


def _add_limit(parser: argparse.ArgumentParser, default: int) -> None:
    text = f"rows per table; 0 for all (default: {default})"
    number = values.whole_number(0, 10**9)
    parser.add_argument("--limit", metavar="N", type=number, default=default, help=text)


def add_who(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("address", metavar="ADDRESS", type=_source, help="or a prefix")
    _add_logs(parser)
    _add_limit(parser, TABLE_ROWS)
    parser.add_argument(
        "--exemptions",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="an exemption file to search, beside those that the logs name",
    )
    parser.add_argument(
        "--geoip",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="a MaxMind-format file, or a folder of them (default: /usr/share/GeoIP and the like)",
    )


def add_digest(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_logs(parser)
    add("--since", metavar="TIME", type=_moment, help="the start (default: a day before the end)")
    add("--until", metavar="TIME", type=_moment, help="the end (default: that of the logs)")
    _add_limit(parser, 20)
    add("--html", metavar="FILE", type=Path, help="write one self-contained page with a plot")
    add("--force", action="store_true", help="replace an earlier page")


def add_incidents(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_logs(parser)
    add(
        "--priority",
        choices=("urgent", "review", "background"),
        action="append",
        default=[],
        help="only this priority; may be repeated",
    )
    add("--side", choices=("local", "remote"), help="only sources on this side")
    add("--succeeded", action="store_const", const=True, help="only those served or logged in")
    add(
        "--block", choices=("active", "ended", "none"), help="only those with a block in this state"
    )
    add("--id", help="show this incident whole")
    add(
        "--source",
        metavar="PREFIX",
        type=_source,
        action="append",
        default=[],
        help="only this address or prefix; may be repeated",
    )
    add(
        "--kind",
        action="append",
        default=[],
        help="only urls, probing, scans, logins, or a notice such as Port_Scan; may be repeated",
    )
    add(
        "--since",
        metavar="TIME",
        type=_moment,
        help="only incidents active since 2025-03-14T09:30 (UTC), or 30m, 24h or 7d ago",
    )
    add("--until", metavar="TIME", type=_moment, help="only incidents that began before this")
    add(
        "--limit",
        metavar="N",
        type=values.whole_number(0, 10**9),
        help=f"rows per table; 0 for all (default: {TABLE_ROWS}, on a page {PAGE_ROWS:,}, "
        "in JSON all)",
    )
    add("--html", metavar="FILE", type=Path, help="write one self-contained page with a plot")
    add("--force", action="store_true", help="replace an earlier page")
