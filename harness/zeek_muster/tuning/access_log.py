"""A line of an Apache or nginx access log: the common format, and those that add to it."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from .request import (
    METHOD,
    NO_REQUEST,
    Request,
    UnusableLineError,
    address_in,
    microseconds_of,
    unescaped,
)

# A quote in the request is escaped by Apache and nginx, but not by every server.
_LINE = re.compile(
    r"(?P<start>.{1,1000}?)[ \t]\[(?P<time>\d[^][]{18,39})\][ \t]{1,99}"
    r'"(?P<request>(?:\\.|[^\\])*?)"'
    r"[ \t]+(?P<status>[0-9]{3}|-)(?P<end>[ \t].*)?",
    re.ASCII,
)
_SIZE = re.compile(r"[ \t]+([0-9]{1,15})")
_QUOTED = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"?')
_VERSION = re.compile(r"HTTP/[0-9](\.[0-9])?", re.IGNORECASE)
_VIRTUAL_HOST = re.compile(r"([\w.-]*\w)(?::([0-9]{1,5}))?", re.ASCII)
_TIME_FORMATS = ("%d/%b/%Y:%H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S")


@lru_cache(maxsize=4096)
def seconds_in(text: str) -> float:
    zone = " %z" if re.search(r" [-+Z]", text) else "%z"
    for start in _TIME_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, start + ".%f" * ("." in text) + zone).timestamp()
    raise UnusableLineError("have no time like 10/Oct/2025:13:55:36 +0000")


def _client_and_earlier_words(start: str) -> tuple[bytes, list[str]]:
    """Two words follow the client, unless the user's name holds a space."""
    words = start.split()
    for place in (len(words) - 3, *range(len(words))):
        if place >= 0 and (client := address_in(words[place].rstrip(","))):
            return client, words[:place]
    raise UnusableLineError("have no client address; log addresses, not names")


def _method_and_target(request: str) -> tuple[str, str]:
    method, _, rest = request.partition(" ")
    target, _, version = rest.rpartition(" ")
    if not _VERSION.fullmatch(version):
        target = rest if rest.startswith("/") else ""
    if not METHOD.fullmatch(method) or not target.strip(" "):
        raise UnusableLineError(NO_REQUEST)
    return method, target.strip(" ")


def _headers(end: str) -> list[tuple[str, str]]:
    """Those of the combined format, and the X-Forwarded-For that nginx's own format adds."""
    values = [unescaped(value) for value in _QUOTED.findall(end[:65536])]
    headers = list(zip(("Referer", "User-Agent"), values))
    forwarded = [each for each in values[2:] if address_in(each.rpartition(",")[2].strip())]
    headers += [("X-Forwarded-For", each) for each in forwarded[:1]]
    return [(name, value) for name, value in headers if value != "-"]


def read_line(line: str) -> Request:
    fields = _LINE.fullmatch(line)
    if not fields:
        raise UnusableLineError("are not in the common or combined log format")
    client, earlier = _client_and_earlier_words(fields["start"])
    method, target = _method_and_target(unescaped(fields["request"]))
    headers, port = _headers(fields["end"] or ""), None
    if len(earlier) == 1 and (host := _VIRTUAL_HOST.fullmatch(earlier[0])):
        headers.append(("Host", host[1]))
        port = int(host[2]) if host[2] and 0 < int(host[2]) < 65536 else None
    status = 0 if fields["status"] == "-" else int(fields["status"])
    time = microseconds_of(seconds_in(fields["time"]))
    size = int(found[1]) if (found := _SIZE.match(fields["end"] or "")) else 0
    return Request(time, client, method, target, status, tuple(headers), None, port, size)
