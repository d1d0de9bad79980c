"""What syslog or Docker has put around a server's own line."""

from __future__ import annotations

import json
import re
import time
from functools import lru_cache
from typing import NamedTuple

from .request import UnusableLineError, seconds_in

PLAIN, SYSLOG, DOCKER = "", "syslog", "docker "

# All are anchored, so that no client's text further on is taken for the end of a prefix.
_SYSLOG = re.compile(
    r"(?:<\d{1,3}>)?([A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT[\d:.+Z-]+)"
    r" (?:([^ ]+) )??([\w./-]+(?:\[\d+\])?): +"
    r"|<\d{1,3}>1 ([^ ]+) ([^ ]+) ([^ ]+) (?:[^ ]+ ){2}(?:-|(?:\[[^]]*\]){1,9}) +(?:\xef\xbb\xbf)?",
    re.ASCII,
)
_ZONE = re.compile(r":\d\d(\.\d+)?[Z+-]")
_REPEATED = re.compile(r"message repeated (\d{1,6}) times: \[ ?(.*)\]", re.DOTALL)
_DOCKER = re.compile(r'\{"log":(".*"),"stream":"(std(?:out|err))",[^\\]*\}', re.DOTALL)


class Message(NamedTuple):
    envelope: str
    text: str
    # Syslog's name for the program.
    tag: str = ""
    repeats: int = 1
    stamp: str = ""
    host: str = ""


@lru_cache(maxsize=4096)
def _local_seconds(stamp: str, year: int) -> float:
    try:
        return time.mktime(time.strptime(f"{year} {stamp}", "%Y %b %d %H:%M:%S"))
    except ValueError:
        return float("inf")


def seconds_of(stamp: str, written: float) -> float:
    """Syslog's old form has no year or zone, and a line with no stamp is as new as its file."""
    if not stamp[:1].isalpha():
        return (
            seconds_in(stamp + time.strftime("%z") * (not _ZONE.search(stamp)))
            if stamp
            else written
        )
    stamp, year = stamp.partition(".")[0], time.localtime(written).tm_year
    seconds = _local_seconds(stamp, year)
    return seconds if seconds < written + 2 * 86400 else _local_seconds(stamp, year - 1)


def unwrapped(line: str) -> Message:
    if prefix := _SYSLOG.match(line):
        stamp, host, tag = prefix.group(1, 2, 3) if prefix[1] else prefix.group(4, 5, 6)
        text, repeats = line[prefix.end() :], 1
        if folded := _REPEATED.fullmatch(text):
            text, repeats = folded[2], int(folded[1])
        return Message(SYSLOG, text, tag, repeats, stamp, host or "")
    if docker := _DOCKER.fullmatch(line):
        try:
            text = json.loads(docker[1]).encode("latin-1", "replace").decode("latin-1")
        except ValueError:
            raise UnusableLineError("are not whole JSON objects") from None
        return Message(DOCKER + docker[2], text.rstrip("\r\n"))
    return Message(PLAIN, line.lstrip())
