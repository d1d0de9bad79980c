"""Turns the new lines of one path into rows, and keeps what is to be said of its logs."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from . import rows
from .files import File, Logs
from .formats import TOO_LONG, Format, decide, fault_in, text_of
from .places import Opened, Place
from .proxies import HAPROXY
from .request import NO_REQUEST, Request, UnusableLineError

_MAX_ODD_IN_A_ROW, _MAX_PROBLEMS = 20, 10
_WRITE_SECONDS = 0.05
_ZONE_STEP, _WIDEST_ZONES = 900, 26 * 3600


def _zone_of(file: File, opened: Opened, log_format: Format) -> int:
    """Seconds to add to a time that has no zone. The file last changed with its newest line."""
    times = []
    for line in opened.last_lines()[-20:]:
        with suppress(UnusableLineError):
            times.append(log_format.read(text_of(line))[0].microseconds / 1e6)
    ahead = file.status.st_mtime - max(times, default=0)
    return round(ahead / _ZONE_STEP) * _ZONE_STEP if abs(ahead) < _WIDEST_ZONES else 0


class Follower:
    def __init__(self, logs: Logs) -> None:
        self.logs = logs
        self._lines = self._bad_lines = 0
        # The time of the last line, while there are more to read.
        self._behind_since = 0.0
        self._last_line = time.time()
        # By log: its lines in a row that were not in its format, and what is wrong with it.
        self._odd: Counter[str] = Counter()
        self._problems: dict[str, str] = {}
        self._file: File | None = None
        self._zone = 0

    def progress(self) -> dict[str, Any]:
        """See ../follow.zeek."""
        problems = sorted({**self._problems, **self.logs.problems}.items())[:_MAX_PROBLEMS]
        return {
            "path": self.logs.path,
            "lines": self._lines,
            "bad_lines": self._bad_lines,
            "problems": dict(problems),
            "behind_since": self._behind_since,
            "last_line": self._last_line,
        }

    def _begin(self, file: File, opened: Opened, place: Place) -> None:
        """For the first new line of a file in each pass."""
        self._file, self._zone = file, 0
        if not place.format:
            # A long write shows piece by piece, and only its end is surely the server's own.
            if time.time() - file.status.st_mtime < _WRITE_SECONDS:
                time.sleep(_WRITE_SECONDS)
            earlier = [None, *filter(None, (each.format for each in self.logs.places[file.log]))]
            sample = [*map(text_of, opened.first_lines() + opened.last_lines())]
            place.format = decide(sample, earlier[-1])
        if place.format and place.format.layout.kind == HAPROXY and not opened.is_packed:
            self._zone = _zone_of(file, opened, place.format)

    def _count_odd(self, log: str, reason: str) -> None:
        self._odd[log] += 1
        if self._odd[log] >= _MAX_ODD_IN_A_ROW:
            self._problems[log] = (
                f"has lines that {reason}. docs/access-logs.md lists the formats;"
                " after a change of format, begin a new file"
            )

    def _requests(self, log: str, place: Place, line: bytes | None) -> tuple[Request, int]:
        if line is None or not place.format:
            raise UnusableLineError(TOO_LONG if line is None else fault_in(text_of(line)))
        request, repeats = place.format.read(text_of(line))
        if place.format.flaw:
            self._problems[log] = place.format.flaw
        elif request.evidence == "unconfirmed":
            self._count_odd(log, "are cut off, or have other fields than its first ones")
        elif self._odd or self._problems:
            del self._odd[log]
            self._problems.pop(log, None)
        request.microseconds += self._zone * 10**6
        return request, repeats

    def rows(self) -> Iterator[tuple[str, int]]:
        """One pass over the files: each line's row, and how often it counts."""
        name = ""
        for file, opened, place, line in self.logs.new_lines():
            if file is not self._file:
                self._begin(file, opened, place)
                name = rows.cell(os.fsencode(file.log).decode("latin-1"))
            self._lines, self._last_line = self._lines + 1, time.time()
            try:
                request, repeats = self._requests(file.log, place, line)
            except UnusableLineError as error:
                if str(error) != NO_REQUEST:
                    self._bad_lines += 1
                    self._count_odd(file.log, str(error))
                yield "", 0
            else:
                self._behind_since = request.microseconds / 1e6
                yield rows.row(name, request), repeats
        self._behind_since = 0
