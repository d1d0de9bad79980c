"""The common log format, and those that add a virtual host before it or fields after it."""

from __future__ import annotations

import re
from typing import NamedTuple

from .request import (
    Request,
    UnusableLineError,
    address_in,
    request_from,
    seconds_in,
    unescaped,
    with_plain_quotes,
)

# lighttpd has the Host header where the others have a dash, so the client is always first.
COMMON, VIRTUAL_HOST, TRAEFIK = "common", "virtual host", "Traefik's text"

# A client cannot write a plain quote, so the first one ends the words that it has a say in.
_TIME = re.compile(r'\[(\d[^][]{18,39})\][ \t]+"')
_STATUS = re.compile(r'"[ \t]+([0-9]{3}|-)(?:[ \t]+|$)([^ \t]*)')
_TRAEFIK_END = re.compile(r'" \d+ (?:"[^"]*"|-) (?:"[^"]*"|-) \d+ms$')

# rsyslog cuts a message that it folds at 800 characters, and any other at 8 kB.
_SHORTEST_CUT = 790


class Layout(NamedTuple):
    """What all lines of a file have in common."""

    kind: str
    quotes: int = 0
    # The third quoted field after the request is X-Forwarded-For, as in nginx's `main`.
    has_forwarded: bool = False


class _Fields(NamedTuple):
    words: list[str]
    time: str
    request: str
    status: str
    size: str
    quoted: list[str]
    quotes: int


def _fields(line: str) -> _Fields:
    line = with_plain_quotes(line)
    if not (time := _TIME.search(line)):
        raise UnusableLineError("are in no format that Muster knows")
    words, quotes = line[: time.start()].split(None, 3), line.count('"')
    # That is how Apache writes an empty user name.
    if words[-1:] == ['""']:
        words[-1], quotes = "-", quotes - 2
    if status := _STATUS.search(line, time.end()):
        request, quoted = (
            line[time.end() : status.start()],
            line[status.end() :].split('"', 6)[1::2],
        )
        return _Fields(words, time[1], request, status[1], status[2], quoted, quotes)
    if len(line) < _SHORTEST_CUT:
        raise UnusableLineError("have no status after the request")
    return _Fields(words, time[1], line[time.end() :].partition('"')[0], "-", "-", [], 1)


def is_traefik(line: str) -> bool:
    return line.endswith("ms") and bool(_TRAEFIK_END.search(line[-1000:]))


def layout_of(line: str) -> Layout:
    """Raises if the line could be of more than one, as it can when a user name has spaces."""
    fields = _fields(line)
    words = [word.rstrip() for word in fields.words]
    if len(words) == 3 or (words[1:2] == ["-"] and len(words) > 3):
        kind = COMMON
    elif words[2:3] == ["-"] and not address_in(words[0]):
        kind = VIRTUAL_HOST
    else:
        raise UnusableLineError("do not begin with the client, or a virtual host and the client")
    if fields.quotes % 2:
        raise UnusableLineError("are cut off")
    third = "".join(fields.quoted[2:3]).rpartition(",")[2].strip()
    layout = Layout(kind, fields.quotes, third == "-" or bool(address_in(third)))
    read_line(line, layout)
    return layout


def read_line(line: str, layout: Layout) -> Request:
    # Traefik begins with the whole X-Forwarded-For, of which a proxy wrote the last entry.
    if layout.kind == TRAEFIK:
        line = line[line.rfind(",", 0, line.find(" - ")) + 1 :]
    fields, headers = _fields(line), {}
    words = fields.words
    if layout.kind == VIRTUAL_HOST and words:
        headers["host"], *words = words
        headers["host"] = re.sub(r":\d+$", "", headers["host"][:300])
    elif len(words) > 1:
        headers["host"] = words[1]
    if len(words) < 3:
        raise UnusableLineError("lack the client, or the two words after it")
    names = ("referer", "user-agent", "x-forwarded-for")[: 2 + layout.has_forwarded]
    # The end of X-Forwarded-For is what a proxy has written.
    headers.update(zip(names, [*map(unescaped, fields.quoted[:2]), *fields.quoted[2:]]))
    request = request_from(
        seconds_in(fields.time),
        words[0],
        unescaped(fields.request),
        fields.status,
        fields.size,
        headers,
        unescaped(" ".join(words[2:]).rstrip()),
    )
    # With more quotes, the client has written some. With fewer, a browser's agent may be cut off.
    if fields.quotes != layout.quotes:
        request.evidence = "unconfirmed"
    return request
