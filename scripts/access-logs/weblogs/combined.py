"""The common log format of Apache, nginx and Traefik, and those that add to it."""

from __future__ import annotations

import re

from .request import Request, UnusableLineError, address_in, request_from, seconds_in, unescaped

# A quote in the request is escaped by Apache and nginx, but not by every server.
_LINE = re.compile(
    r"(?P<start>.{1,1000}?)[ \t]\[(?P<time>\d[^][]{18,39})\][ \t]{1,99}"
    r'"(?P<request>(?:\\.|[^\\])*?)"'
    r"[ \t]+(?P<status>[0-9]{3}|-)(?P<end>[ \t].*)?",
    re.ASCII,
)
_QUOTED = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"?')
_VIRTUAL_HOST = re.compile(r"([\w.-]*\w)(?::([0-9]{1,5}))?", re.ASCII)


def _place_of_client(words: list[str]) -> int:
    """The client chooses its user name, and so every word after the "-" that follows it."""
    for place, word in enumerate(words):
        follows = words[place + 1 : place + 2]
        if address_in(word) and not (follows and address_in(follows[0].rstrip(","))):
            return place
        if word == "-" and place > 0:
            break
    return 0


def _headers(end: str) -> dict[str, str]:
    """Those of the combined format, and the X-Forwarded-For that nginx's own format adds."""
    values = [unescaped(value) for value in _QUOTED.findall(end[:65536])]
    headers = dict(zip(("Referer", "User-Agent"), values))
    forwarded = [each for each in values[2:] if address_in(each.rpartition(",")[2].strip())]
    return {**headers, "X-Forwarded-For": forwarded[0]} if forwarded else headers


def read_line(line: str) -> Request:
    fields = _LINE.fullmatch(line)
    if not fields:
        raise UnusableLineError("are in no format that Muster knows")
    words, end = fields["start"].split() or ["-"], fields["end"] or ""
    place, headers, port = _place_of_client(words), _headers(end), None
    if place == 1 and (host := _VIRTUAL_HOST.fullmatch(words[0])):
        headers["Host"] = host[1]
        port = int(host[2]) if host[2] and 0 < int(host[2]) < 65536 else None
    time, request = seconds_in(fields["time"]), unescaped(fields["request"])
    size, user = [*end.split(maxsplit=1), "-"][0], unescaped(" ".join(words[place + 2 :]))
    return request_from(time, words[place], request, fields["status"], size, headers, user, port)
