"""Turns the new lines of one path into rows, and keeps what is to be said of its logs."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from . import rows
from .envelopes import seconds_of, unwrapped
from .files import File, Logs
from .formats import TOO_LONG, decide, fault_in, text_of
from .logins import MAY_BE_LOGIN, Logins
from .patterns import read_patterns
from .places import Opened, Place
from .proxies import HAPROXY
from .request import NO_REQUEST, Request, UnusableLineError

_MAX_ODD_IN_A_ROW, _MAX_PROBLEMS = 20, 10
_WRITE_SECONDS, _SAMPLE_STEP = 0.05, 100
_ZONE_STEP, _WIDEST_ZONES = 900, 26 * 3600


def _zone_of(file: File, opened: Opened, read: Callable[[str], tuple[Request, int]]) -> int:
    """Seconds to add to a time that has no zone. The file last changed with its newest line."""
    times = []
    for line in opened.last_lines()[-20:]:
        with suppress(UnusableLineError):
            times.append(read(text_of(line))[0].microseconds / 1e6)
    return _zone_for(file.status.st_mtime - max(times, default=0))


def _zone_for(ahead: float) -> int:
    return round(ahead / _ZONE_STEP) * _ZONE_STEP if abs(ahead) < _WIDEST_ZONES else 0


class Follower:
    MANUAL = "docs/access-logs.md"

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

    def _begin(self, file: File, opened: Opened, place: Place, line: bytes | None) -> None:
        """For the first new line of a file in each pass."""
        self._file, self._zone = file, 0
        if not place.format:
            # A long write shows piece by piece, and only its end is surely the server's own.
            if time.time() - file.status.st_mtime < _WRITE_SECONDS:
                time.sleep(_WRITE_SECONDS)
            earlier = [None, *filter(None, (each.format for each in self.logs.places[file.log]))]
            # The file may have been truncated since its lines were read.
            lines = opened.first_lines() + opened.last_lines() or [line or b""]
            sample = [*map(text_of, lines)]
            place.format = decide(sample, earlier[-1])
        if place.format and place.format.layout.kind == HAPROXY and not opened.is_packed:
            self._zone = _zone_of(file, opened, place.format.read)

    def _is_sound(self, log: str) -> None:
        if self._odd or self._problems:
            del self._odd[log]
            self._problems.pop(log, None)

    def _count_odd(self, log: str, reason: str) -> None:
        self._odd[log] += 1
        if self._odd[log] >= _MAX_ODD_IN_A_ROW:
            self._problems[log] = (
                f"has lines that {reason}. {self.MANUAL} lists the formats;"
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
        else:
            self._is_sound(log)
        request.microseconds += self._zone * 10**6
        return request, repeats

    def _is_of_no_interest(self, log: str, line: bytes | None) -> bool:
        return False

    def rows(self) -> Iterator[tuple[str, int]]:
        """One pass over the files: each line's row, and how often it counts."""
        name = ""
        for file, opened, place, line in self.logs.new_lines():
            if file is not self._file:
                self._begin(file, opened, place, line)
                name = rows.cell(os.fsencode(file.log).decode("latin-1"))
            self._lines, self._last_line = self._lines + 1, time.time()
            if self._is_of_no_interest(file.log, line):
                continue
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


class LoginFollower(Follower):
    """The same for an authentication log."""

    MANUAL = "docs/logins.md"

    def __init__(self, logs: Logs, pattern_files: list[str]) -> None:
        super().__init__(logs)
        self._pattern_files, self._logins, self._written = pattern_files, Logins(), 0.0
        self._pattern_problems: dict[str, str] = {}

    def progress(self) -> dict[str, Any]:
        """Nobody may log in for hours, so silence says nothing."""
        progress = super().progress()
        progress["problems"].update(sorted(self._pattern_problems.items())[:_MAX_PROBLEMS])
        return {**progress, "last_line": time.time()}

    def _begin(self, file: File, opened: Opened, place: Place, line: bytes | None) -> None:
        self._file, self._written, self._zone = file, file.status.st_mtime, 0
        # The server's zone may not be this host's.
        last = unwrapped(text_of([b"", *opened.last_lines()][-1]))
        with suppress(UnusableLineError):
            self._zone = _zone_for(self._written - seconds_of(last.stamp, self._written))

    def _requests(self, log: str, place: Place, line: bytes | None) -> tuple[Request, int]:
        try:
            request, repeats = self._logins.read(text_of(line or b""), self._written)
        except UnusableLineError as error:
            if str(error) == NO_REQUEST:
                self._is_sound(log)
            raise
        self._is_sound(log)
        request.microseconds += self._zone * 10**6
        return request, repeats

    def _is_of_no_interest(self, log: str, line: bytes | None) -> bool:
        """Some lines are read all the same, to tell a file in another format."""
        is_plain = line and not self._logins.patterns and not MAY_BE_LOGIN.search(line)
        return bool(is_plain and self._lines % _SAMPLE_STEP and self._lines > _SAMPLE_STEP)

    def rows(self) -> Iterator[tuple[str, int]]:
        self._logins.patterns, self._pattern_problems = read_patterns(self._pattern_files)
        yield from super().rows()
