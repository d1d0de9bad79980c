"""How one URL is read, and what the detector makes of a request for it."""

from __future__ import annotations

import os
import re
import time
from dataclasses import dataclass, fields
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from ..cluster.zeek import Zeek
from ..config.findings import quoted
from ..errors import InputError
from ..weblogs.request import Request
from .detector import Outcome, detect
from .setup import Setup
from .timeline import Timeline

STAND_IN_SERVERS = [ip_address(text).packed for text in ("192.0.2.80", "2001:db8::80")]

# By the size of an address.
_STAND_IN_CLIENTS = {4: "198.51.100.7", 16: "2001:db8:1::7"}

# urllib would drop tabs and line breaks, and rules must see the target as it was written.
_URL = re.compile(
    r"(?:(?:https?://(?:[^/?@]*@)?|(?=[\w-]+\.[\w.:-]+/))"
    r"(?P<host>(?:\[[0-9a-f:.]+\]|[\w.-]+)(?::(?P<port>[0-9]{1,5}))?))?(?P<target>[/?\\].*)?",
    re.ASCII | re.DOTALL | re.IGNORECASE,
)


@dataclass(frozen=True)
class Explanation:
    """The fields of Muster::URLs::Explanation, with texts escaped as in muster_alarm.log."""

    paths: list[str]
    queries: list[str]
    values: list[str]
    passed_over: list[str]
    # Apart from exemptions.
    rule: str | None
    severity: str | None


def stand_in_client(servers: list[bytes]) -> bytes:
    return ip_address(_STAND_IN_CLIENTS[min(map(len, servers), default=4)]).packed


def request_for(url: str, method: str, status: int, client: bytes, host: str | None) -> Request:
    """A request that is made now. `host` serves if the URL names none."""
    parts = _URL.fullmatch(os.fsencode(url).decode("latin-1").strip(" "))
    if not parts or not parts[0] or int(parts["port"] or 0) > 65535:
        raise InputError(f"{quoted(url)} is no URL; write one like /a?b or http://example.com/a?b")
    target, host = parts["target"] or "", parts["host"] or host
    return Request(
        round(time.time() * 1e6),
        client,
        method,
        target if target.startswith(("/", "\\")) else f"/{target}",
        status,
        {"host": host} if host else {},
        port=int(parts["port"] or 0) or None,
        body_bytes=1,
        shows_browsers=True,
    )


def explain(
    zeek: Zeek, setup: Setup, request: Request, timeline: Timeline, scratch: Path
) -> tuple[Explanation, Outcome]:
    """The outcome is the real detector's, with its exemptions and policies."""
    timeline.add("explain", [(1, request)])
    outcome = detect(
        zeek, setup, timeline, scratch / "run", more=(Path(__file__).with_suffix(".zeek"),)
    )
    answers = outcome.answers
    given: dict[str, Any] = {each.name: answers.get(each.name) for each in fields(Explanation)}
    return Explanation(**given), outcome
