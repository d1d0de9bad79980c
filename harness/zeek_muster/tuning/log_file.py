"""Reads the requests or connections of one log, whatever its format."""

from __future__ import annotations

import codecs
import io
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from ..archives import DamageError, pieces
from ..errors import InputError
from ..weblogs.lines import MAX_LINE_BYTES, TOO_LONG, read_line
from ..weblogs.request import NO_REQUEST, Request, UnusableLineError
from . import conn_log, firewall_log, http_log
from .flow import Flow
from .zeek_log import json_row, tsv_row

_BOM = codecs.BOM_UTF8.decode("latin-1")
_FORMATS = "name an access log, http.log, conn.log or iptables log, plain or compressed"


@dataclass
class Skipped:
    """The lines of a file that were left out for one reason."""

    file: str
    first_line: int
    reason: str
    lines: int = 0


class LogFile:
    """`-` is standard input."""

    def __init__(self, path: Path) -> None:
        self.name, self._path = str(path), path
        self.skipped: dict[str, Skipped] = {}
        # The last line that could be read, if a compressed file ends too early.
        self.cut_off_after: int | None = None
        self._columns: list[str] = []
        self._iis_columns: list[str] = []
        self._written = time.time()

    def _open(self) -> BinaryIO:
        try:
            source = sys.stdin.fileno() if self.name == "-" else self._path
            return open(source, "rb", closefd=self.name != "-")
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}; {_FORMATS}") from None

    def _lines(self, stream: BinaryIO) -> Iterator[tuple[int, str]]:
        number, rest = 0, ""
        decoder = io.IncrementalNewlineDecoder(None, translate=True)
        try:
            for piece in chain(pieces(stream), [b"\n"]):
                *lines, rest = (
                    rest[:MAX_LINE_BYTES] + decoder.decode(piece.decode("latin-1"))
                ).split("\n")
                for line in lines:
                    number += 1
                    if len(line) >= MAX_LINE_BYTES:
                        self._skip(number, TOO_LONG)
                    else:
                        # Truncating a log that is being written leaves NULs at its start.
                        yield number, line.removeprefix(_BOM).strip("\0 ")
        except DamageError:
            self.cut_off_after = number

    def _skip(self, number: int, reason: str) -> None:
        self.skipped.setdefault(reason, Skipped(self.name, number, reason)).lines += 1

    def _entry_in(self, line: str) -> Request | Flow | None:
        if line.startswith("#fields"):
            self._columns = [name.replace("id_", "id.", 1) for name in line.split()[1:]]
        if line.startswith("#Fields:"):
            self._iis_columns = line.split()[1:]
        if not line.strip() or line.startswith("#"):
            return None
        if line.startswith("{") and re.search(r'[{,] ?"id[._]orig_h"', line):
            row = json_row(line)
            return conn_log.read_row(row) if conn_log.OWN_COLUMN in row else http_log.read_row(row)
        if conn_log.OWN_COLUMN in self._columns:
            return conn_log.read_row(tsv_row(line, self._columns))
        if self._columns:
            return http_log.read_tsv_line(line, self._columns)
        if firewall_log.is_from_kernel(line):
            return firewall_log.read_line(line, self._written)
        return read_line(line.lstrip(), self._iis_columns)

    def entries(self, progress: Callable[[int], None]) -> Iterator[tuple[int, Request | Flow]]:
        """With their line numbers. `progress` gets the bytes of the file that have been read."""
        found = False
        with self._open() as raw:
            if raw.seekable():
                self._written = os.fstat(raw.fileno()).st_mtime
            for number, line in self._lines(raw):
                if number % 1024 == 0:
                    progress(raw.tell() if raw.seekable() else 0)
                try:
                    entry = self._entry_in(line)
                except UnusableLineError as error:
                    self._skip(number, str(error))
                    continue
                if entry:
                    found = True
                    yield number, entry
        if not found and self.skipped and NO_REQUEST not in self.skipped:
            most = max(self.skipped.values(), key=lambda each: each.lines)
            raise InputError(f"{self.name}:{most.first_line}: the lines {most.reason}; {_FORMATS}")
