"""What syslog or Docker has put around a server's own line."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from .request import UnusableLineError

PLAIN, SYSLOG, DOCKER = "", "syslog", "docker "

# All are anchored, so that no client's text further on is taken for the end of a prefix.
_SYSLOG = re.compile(
    r"(?:<\d{1,3}>)?(?:[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT[\d:.+Z-]+)"
    r" (?:[^ ]+ )??([\w./-]+(?:\[\d+\])?): +"
    r"|<\d{1,3}>1 (?:[^ ]+ ){2}([^ ]+) (?:[^ ]+ ){2}(?:-|(?:\[[^]]*\]){1,9}) +(?:\xef\xbb\xbf)?",
    re.ASCII,
)
_REPEATED = re.compile(r"message repeated (\d{1,6}) times: \[ ?(.*)\]", re.DOTALL)
_DOCKER = re.compile(r'\{"log":(".*"),"stream":"(std(?:out|err))",[^\\]*\}', re.DOTALL)


class Message(NamedTuple):
    envelope: str
    text: str
    # Syslog's name for the program.
    tag: str = ""
    repeats: int = 1


def unwrapped(line: str) -> Message:
    if prefix := _SYSLOG.match(line):
        text, tag = line[prefix.end() :], prefix[1] or prefix[2]
        folded = _REPEATED.fullmatch(text)
        return (
            Message(SYSLOG, folded[2], tag, int(folded[1]))
            if folded
            else Message(SYSLOG, text, tag)
        )
    if docker := _DOCKER.fullmatch(line):
        try:
            text = json.loads(docker[1]).encode("latin-1", "replace").decode("latin-1")
        except ValueError:
            raise UnusableLineError("are not whole JSON objects") from None
        return Message(DOCKER + docker[2], text.rstrip("\r\n"))
    return Message(PLAIN, line.lstrip())
