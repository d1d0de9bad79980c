"""Reads each line of a log once, however it is rotated.

A file is known by its first line and not by its name or inode. So it is found again after it
was renamed, copied and truncated, or compressed, also if that happened while nothing ran.
"""

from __future__ import annotations

import glob
import gzip
import os
import re
import stat
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from io import BufferedIOBase
from pathlib import Path

from .lines import MAX_LINE_BYTES

_HEAD_BYTES, _PIECE_BYTES = 8192, 1 << 18
_MAX_FILES, _MAX_PLACES = 1000, 2000
_ROTATED = re.compile(r"[.-][0-9][0-9_.-]*(\.gz)?$")

# A rotated file that has not changed since this long before the last complete pass was read.
_MARGIN_SECONDS = 120


@dataclass
class Place:
    """How far a file has been read."""

    offset: int = 0
    # The offset is inside a line, whose rest must not pass for a line of its own.
    is_in_line: bool = False
    # Those of an IIS log.
    columns: list[str] = field(default_factory=list)


def _open(path: str) -> BufferedIOBase:
    return gzip.open(path) if path.endswith(".gz") else Path(path).open("rb")


def _name_of(stream: BufferedIOBase) -> str | None:
    """None until the file has a whole line that is no comment."""
    # Truncating a log that is being written leaves NULs at its start.
    while (head := stream.read(_HEAD_BYTES)).startswith(b"\0") and not head.strip(b"\0"):
        pass
    head = (head.lstrip(b"\0") + stream.read(_HEAD_BYTES))[:_HEAD_BYTES]
    first = re.search(rb"^[^#\r\n][^\n]*\n", head, re.MULTILINE)
    if not first and len(head) < _HEAD_BYTES:
        return None
    return sha256(head[: first.end()] if first else head).hexdigest()[:16]


def _columns_in(line: bytes) -> list[str]:
    return line.decode("latin-1").split()[1:] if line.startswith(b"#Fields:") else []


def _end_of(stream: BufferedIOBase) -> Place:
    stream.seek(0)
    columns = [*filter(None, map(_columns_in, stream.read(_HEAD_BYTES).splitlines())), []]
    size = stream.seek(0, os.SEEK_END)
    stream.seek(size - 1)
    return Place(size, stream.read(1) != b"\n", columns[0])


def _lines(stream: BufferedIOBase, path: str, name: str, place: Place) -> Iterator[bytes | None]:
    """None stands for a line that is too long. `place` is always that of the next one."""
    size = _PIECE_BYTES
    while True:
        stream.seek(place.offset)
        piece = stream.read(size)
        # It may have been truncated and written again since it was opened.
        with _open(path) as again:
            if _name_of(again) != name:
                raise FileNotFoundError
        *lines, rest = piece.split(b"\n")
        for line in lines:
            is_rest, place.is_in_line = place.is_in_line, False
            place.offset += len(line) + 1
            if line.startswith(b"#") and not is_rest:
                place.columns = _columns_in(line) or place.columns
            elif not is_rest:
                yield line
        if len(piece) < size:
            return
        if not lines and size == MAX_LINE_BYTES:
            place.offset += size
            if not place.is_in_line and rest.strip(b"\0"):
                place.is_in_line = True
                yield None
        size = _PIECE_BYTES if lines else MAX_LINE_BYTES


class Log:
    """The files that one path names, which may have wildcards, and their rotated forms."""

    def __init__(self, path: str, places: dict[str, Place], caught_up: float | None) -> None:
        """With no time, what the files hold by now is left out."""
        self.path, self.places, self.caught_up = path, places, caught_up
        self.problem = ""
        self._finished: dict[str, tuple[int, int, int]] = {}

    def _files(self) -> list[tuple[str, str, os.stat_result]]:
        """Each with the name that it had before any rotation, and oldest first."""
        found = {}
        for path in glob.glob(self.path + "*")[:_MAX_FILES]:  # noqa: PTH207
            live = path if path == self.path else _ROTATED.sub("", path)
            if Path(live).match(self.path) or Path(path).match(self.path):
                found[path] = live
        if not any(Path(path).match(self.path) for path in found):
            self.problem = "does not exist"
        files = []
        for path, live in found.items():
            try:
                files.append((path, live, Path(path).stat()))
            except OSError:
                continue
        return sorted(files, key=lambda each: (each[0] == each[1], each[2].st_mtime))

    def _read(self, path: str, is_live: bool) -> Iterator[tuple[bytes | None, Place]]:
        with _open(path) as stream:
            if not (name := _name_of(stream)):
                return
            place = self.places.pop(name, None) or Place()
            if self.caught_up is None:
                place = _end_of(stream)
            # It was truncated, and begins as it did before.
            elif (
                is_live and not path.endswith(".gz") and stream.seek(0, os.SEEK_END) < place.offset
            ):
                place = Place()
            self.places[name] = place
            for line in _lines(stream, path, name, place):
                yield line, place

    def new_lines(self) -> Iterator[tuple[str, bytes | None, Place]]:
        """Each with its file's name before any rotation."""
        started, self.problem, finished = time.time(), "", {}
        for path, live, status in (files := self._files()):
            version = status.st_ino, status.st_size, status.st_mtime_ns
            is_old = status.st_mtime < (self.caught_up or started) - _MARGIN_SECONDS
            finished[path] = version
            if self._finished.get(path) == version or (is_old and path != live):
                continue
            try:
                if not stat.S_ISREG(status.st_mode):
                    raise OSError(0, "Not a plain file")
                for line, place in self._read(path, path == live):
                    yield live, line, place
            # It is being rotated or compressed.
            except (FileNotFoundError, EOFError, zlib.error, gzip.BadGzipFile):
                del finished[path]
            except OSError as error:
                self.problem = f"cannot be read ({path}: {error.strerror})"
                del finished[path]
        self._finished, is_complete = finished, len(finished) == len(files)
        self.places = dict(list(self.places.items())[-_MAX_PLACES:])
        if is_complete or self.caught_up is None:
            self.caught_up = started
