"""Reads the requests or connections of one log, whatever its format."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ..archives import DamageError, pieces
from ..errors import InputError
from ..weblogs.formats import MAX_LINE_BYTES, TOO_LONG, Format, decide, fault_in, text_of
from ..weblogs.logins import Logins
from ..weblogs.patterns import Pattern
from ..weblogs.request import NO_REQUEST, Request, UnusableLineError
from ..zeek_logs import Reader
from . import conn_log, firewall_log, http_log, ssh_log
from .flow import Flow
from .zeek_log import row_in

_FORMATS = (
    "name an access log, authentication log, http.log, conn.log, ssh.log or iptables log,"
    " plain or compressed"
)


class UnknownLogError(InputError):
    """A file cannot be opened, or none of its lines can be used."""

    def __init__(self, place: str, reason: str) -> None:
        super().__init__(f"{place}: {reason}; {_FORMATS}")
        self.reason = reason


@dataclass
class Skipped:
    """The lines of a file that were left out for one reason."""

    file: str
    first_line: int
    reason: str
    lines: int = 0


class LogFile:
    """`-` is standard input."""

    def __init__(self, path: Path, patterns: Sequence[Pattern] = ()) -> None:
        self.name, self._path = str(path), path
        self.skipped: dict[str, Skipped] = {}
        # The last line that could be read, if a compressed file ends too early.
        self.cut_off_after: int | None = None
        self._is_cut_off = False
        self._reader, self._logins = Reader(), Logins(patterns)
        self.format: Format | None = None
        self.has_logins = False
        self._written = time.time()

    def _open(self) -> BinaryIO:
        try:
            source = sys.stdin.fileno() if self.name == "-" else self._path
            return open(source, "rb", closefd=self.name != "-")
        except OSError as error:
            raise UnknownLogError(self.name, str(error.strerror)) from None

    def _pieces(self, stream: BinaryIO) -> Iterator[list[bytes]]:
        """Whole lines, and enough of them to hold the longest entry that a server writes."""
        lines: list[bytes] = []
        rest, end, size = b"", b"", 0
        try:
            for piece in pieces(stream):
                end = end or (b"\r" if b"\n" not in piece and re.search(rb"\r.", piece) else b"\n")
                *whole, rest = (rest[:MAX_LINE_BYTES] + piece).split(end)
                lines += whole
                if (size := size + len(piece)) > MAX_LINE_BYTES:
                    yield lines
                    lines, size = [], 0
            lines.append(rest)
        except DamageError:
            self._is_cut_off = True
        yield lines

    def _skip(self, number: int, reason: str) -> None:
        self.skipped.setdefault(reason, Skipped(self.name, number, reason)).lines += 1

    def _entries_in(self, line: str) -> Sequence[Request | Flow]:
        if len(line) >= MAX_LINE_BYTES:
            raise UnusableLineError(TOO_LONG)
        if not self.format:
            return self._entries_without_format(line)
        request, repeats = self.format.read(line)
        return [request] * repeats

    def _entries_without_format(self, line: str) -> Sequence[Request | Flow]:
        """Of a log that no web server has written."""
        text = line.strip(" ")
        if not text or text.startswith("#"):
            self._reader.row(text)
            return []
        fields = self._reader.header.fields
        entry: Request | Flow | None
        if fields or (text.startswith("{") and re.search(r'[{,] ?"id[._]orig_h"', text)):
            row = row_in(text, self._reader)
            if conn_log.OWN_COLUMN in row or conn_log.OWN_COLUMN in fields:
                entry = conn_log.read_row(row)
            elif ssh_log.OWN_COLUMN in row or ssh_log.OWN_COLUMN in fields:
                return ssh_log.read_row(row)
            else:
                entry = http_log.read_row(row if http_log.has_columns({*fields, *row}) else {})
        elif firewall_log.is_from_kernel(text):
            entry = firewall_log.read_line(text, self._written)
        else:
            return self._logins_in(line)
        return [entry] if entry else []

    def _logins_in(self, line: str) -> Sequence[Request]:
        try:
            login, repeats = self._logins.read(line, self._written)
        except UnusableLineError as error:
            if self.has_logins and str(error) == NO_REQUEST:
                return []
            raise UnusableLineError(str(error) if self.has_logins else fault_in(line)) from None
        self.has_logins = True
        return [login] * repeats

    def entries(self, progress: Callable[[int], None]) -> Iterator[tuple[int, Request | Flow]]:
        """With their line numbers. `progress` gets the bytes of the file that have been read."""
        found, number, first_login = False, 0, 0
        with self._open() as raw:
            if raw.seekable():
                self._written = os.fstat(raw.fileno()).st_mtime
            for piece in self._pieces(raw):
                if not raw.closed and raw.seekable():
                    progress(raw.tell())
                lines = [*map(text_of, piece)]
                self.format = self.format or (None if found else decide(lines))
                for number, line in enumerate(lines, number + 1):  # noqa: B020
                    try:
                        entries = self._entries_in(line)
                    except UnusableLineError as error:
                        if line and not line.startswith("#"):
                            self._skip(number, str(error))
                        continue
                    found, first_login = found or bool(entries), first_login if found else number
                    yield from ((number, entry) for entry in entries)
                # Zeek's other logs are large, and their first rows tell.
                if not found and set(self.skipped) == {http_log.NOT_HTTP_LOG}:
                    break

        # Most lines of an authentication log are about other things.
        for reason, each in [*self.skipped.items()] * self.has_logins:
            if each.first_line < first_login:
                del self.skipped[reason]
        self.cut_off_after = number if self._is_cut_off else None
        if not found and self.skipped and NO_REQUEST not in self.skipped:
            most = max(self.skipped.values(), key=lambda each: each.lines)
            raise UnknownLogError(f"{self.name}:{most.first_line}", f"the lines {most.reason}")
