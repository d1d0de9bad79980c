"""The one reader of Zeek's logs, tab-separated or JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

ALARM_LOG = "muster_alarm.log"


@dataclass(frozen=True)
class Header:
    """What the lines that begin with # say. JSON has none, and so no fields."""

    fields: tuple[str, ...] = ()
    separator: str = "\t"
    set_separator: str = ","
    empty_field: str = "(empty)"
    unset_field: str = "-"

    def after(self, line: str) -> Header:
        if escaped := re.fullmatch(r"#separator \\x([0-7][0-9a-f])", line):
            return replace(self, separator=chr(int(escaped[1], 16)))
        if plain := re.fullmatch(r"#separator (.)", line):
            return replace(self, separator=plain[1])
        name, *values = line[1:].split(self.separator if self.separator in line else None) or [""]
        if name == "fields":
            return replace(self, fields=tuple(values))
        if name in ("set_separator", "empty_field", "unset_field") and values:
            return Header(**{**vars(self), name: values[0]})
        return self


class Reader:
    """Turns one log's lines into rows. Its header can change, as in files joined with cat."""

    def __init__(self) -> None:
        self.header = Header()
        self._unfinished = ""

    def row(self, line: str) -> dict[str, Any] | None:
        """None for a line of the header. Cells stay as they were written."""
        if line.startswith("#"):
            self.header = self.header.after(line)
            return None
        if line.startswith("{"):
            return dict(json.loads(line))
        return dict(zip(self.header.fields, line.split(self.header.separator)))

    def rows(self, lines: Iterable[str]) -> Iterator[dict[str, Any]]:
        """A last line that is still being written waits for the next call."""
        for piece in lines:
            line, newline, _ = (self._unfinished + piece).partition("\n")
            self._unfinished = "" if newline else line
            if newline and (row := self.row(line)) is not None:
                yield row


def read_log(path: Path) -> Iterator[dict[str, str]]:
    """A log with no rows has no file."""
    if path.exists():
        with path.open(errors="backslashreplace", newline="\n") as stream:
            yield from Reader().rows(stream)
