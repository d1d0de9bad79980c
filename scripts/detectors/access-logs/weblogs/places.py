"""How far a file has been read, and how that place is found again.

A place is known by the file's first line and by the line that was read last, and not by a name or
an inode. So it is found again after the file was renamed, copied or compressed, also if that
happened while nothing ran.
"""

from __future__ import annotations

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from hashlib import sha256
from typing import Any

from .combined import Layout
from .formats import MAX_LINE_BYTES, Format

_HEAD_BYTES, _PIECE_BYTES, _SAMPLE_BYTES = 8192, 1 << 18, 1 << 16


@dataclass
class Place:
    # A hash of the file's first line.
    first: str
    offset: int = 0
    # The offset is inside a line, whose rest must not pass for a line of its own.
    is_in_line: bool = False
    # The length and checksum of what comes just before the offset.
    mark: tuple[int, int] = (0, 0)
    # Whether it was last read under the log's own name, and the inode that it had under that.
    is_live: bool = False
    inode: int = 0
    format: Format | None = None

    def pass_over(self, data: bytes) -> None:
        self.offset += len(data)
        self.mark = len(data), zlib.crc32(data)

    def as_json(self) -> tuple[Any, ...]:
        return astuple(self)

    @classmethod
    def from_json(cls, saved: list[Any]) -> Place:
        *fields, kept = saved
        place = cls(*fields)
        place.format = kept and Format(kept[0], Layout(*kept[1]), *kept[2:])
        return place


class Opened:
    """A plain or gzipped log. `first` is None until it has a whole line that is no comment."""

    def __init__(self, path: str) -> None:
        self.is_packed = path.endswith(".gz")
        self._stream = gzip.open(path) if self.is_packed else open(path, "rb", 0)  # noqa: SIM115, PTH123
        # Truncating a log that is being written leaves NULs at its start.
        self._start = 0
        while (head := self._read(self._start, _HEAD_BYTES)).startswith(b"\0"):
            self._start += len(head) - len(head.lstrip(b"\0"))
        self._end_of_line = b"\r" if b"\n" not in head and re.search(rb"\r.", head) else b"\n"
        first = re.search(rb"^[^#\r\n][^\n]*\n", head.replace(self._end_of_line, b"\n"), re.M)
        is_known = first or len(head) == _HEAD_BYTES
        self.first = (
            sha256(head[: first.end()] if first else head).hexdigest()[:16] if is_known else None
        )

    def close(self) -> None:
        self._stream.close()

    def _read(self, offset: int, size: int) -> bytes:
        self._stream.seek(offset)
        return self._stream.read(size)

    def inode(self) -> int:
        return os.fstat(self._stream.fileno()).st_ino

    def size(self) -> int:
        return self._stream.seek(0, os.SEEK_END)

    def has(self, place: Place) -> bool:
        length, checksum = place.mark
        if place.first != self.first:
            return False
        if length == 0:
            return place.offset <= self.size()
        return zlib.crc32(self._read(place.offset - length, length)) == checksum

    def go_to_end(self, place: Place) -> None:
        place.offset = max(0, self.size() - _HEAD_BYTES)
        last = self._read(place.offset, _HEAD_BYTES)
        place.pass_over(last)
        place.is_in_line = not last.endswith(self._end_of_line)

    def first_lines(self) -> list[bytes]:
        return self._read(self._start, _SAMPLE_BYTES).split(self._end_of_line)[:-1]

    def last_lines(self) -> list[bytes]:
        size, wanted = self.size(), _SAMPLE_BYTES
        while True:
            start = max(self._start, size - wanted)
            lines = self._read(start, wanted).split(self._end_of_line)[start > self._start : -1]
            if lines or start == self._start or wanted > MAX_LINE_BYTES:
                return lines
            wanted = MAX_LINE_BYTES + _SAMPLE_BYTES

    def lines(self, place: Place) -> Iterator[bytes | None]:
        """None stands for a line that is too long. `place` is always that of the next one."""
        place.offset, rest = max(place.offset, self._start), b""
        while more := self._read(place.offset + len(rest), _PIECE_BYTES):
            # It may have been truncated and written again since the last piece.
            if not self.is_packed and place.offset > self._start and not self.has(place):
                raise FileNotFoundError
            *lines, rest = (rest + more).split(self._end_of_line)
            for line in lines:
                is_rest, place.is_in_line = place.is_in_line, False
                place.pass_over(line + self._end_of_line)
                if not is_rest:
                    yield line
            if len(rest) >= MAX_LINE_BYTES:
                is_rest, place.is_in_line = place.is_in_line, True
                place.pass_over(rest)
                rest = b""
                if not is_rest:
                    yield None
