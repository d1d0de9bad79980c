"""Tells a line's format by the line itself, after any syslog prefix."""

from __future__ import annotations

import re

from . import combined, json_lines, proxies
from .request import Request, UnusableLineError

MAX_LINE_BYTES = 4 << 20
TOO_LONG = "are over 4 MiB"

# Anchored, so that no client's text further on is taken for the end of a prefix.
_SYSLOG = re.compile(
    r"(?:<\d{1,3}>)?(?:[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT[\d:.+Z-]+)"
    r" (?:[^ ]+ )??[\w./-]+(?:\[\d+\])?: +"
    r"|<\d{1,3}>1 (?:[^ ]+ ){5}(?:-|(?:\[[^]]*\])+) +",
    re.ASCII,
)


def without_prefix(line: str) -> str:
    prefix = _SYSLOG.match(line)
    return line[prefix.end() :] if prefix else line


def read_line(line: str, iis_columns: list[str] | None = None) -> Request:
    """`line` holds one character for each byte."""
    line = without_prefix(line)
    if line.startswith("{"):
        return json_lines.read_line(line)
    if iis_columns and proxies.IIS_START.match(line):
        return proxies.read_iis(line, iis_columns)
    for start, read in proxies.FORMATS:
        if start.match(line):
            return read(line)
    if proxies.IIS_START.match(line):
        return proxies.read_iis(line, proxies.IIS_COLUMNS)
    if line.count("\0") > len(line) // 3:
        raise UnusableLineError("are UTF-16 or not text")
    return combined.read_line(line)
