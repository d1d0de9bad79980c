"""Gives each line of the files that one path names once, however they are rotated."""

from __future__ import annotations

import glob
import gzip
import os
import re
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from .places import Opened, Place

MAX_LOGS = 1000
_MAX_PLACES = 40

# What logrotate adds to a name, and what Caddy puts before its extension.
_ROTATION = re.compile(
    r"[.-]\d[\d_.-]*(\.gz)?$|-\d{4}-\d\d-\d\dT[\d.-]+(-[a-z]+)?(?=\.\w+(\.gz)?$)"
)

# A rotated file that has not changed since this long before the last complete pass was read.
_MARGIN_SECONDS = 120


class File(NamedTuple):
    path: str
    # The name that it had before any rotation.
    log: str
    status: os.stat_result

    @property
    def is_live(self) -> bool:
        return self.path == self.log


def log_of(path: str) -> str:
    log = _ROTATION.sub("", path, 1)
    return log if log == path else log.removesuffix(".gz")


class Logs:
    """The files that one path names, which may have wildcards, and their rotated forms."""

    def __init__(self, path: str, places: dict[str, list[Place]], caught_up: float | None) -> None:
        """With no time, what the files hold by now is left out."""
        # By log, the latest last. Those under "" are of a store that named no log.
        self.path, self.places, self.caught_up = path, places, caught_up
        # What the store calls it.
        self.name = path
        # By file or path: why it is not read.
        self.problems: dict[str, str] = {}
        # The logs whose places have changed since the owner last emptied this.
        self.changed: set[str] = set()
        self._finished: set[tuple[int, int, int]] = set()

    def _files(self, problems: dict[str, str]) -> list[File]:
        """The rotated ones first, from the oldest on."""
        pattern = re.sub(r"(\.\w+)$", r"*\1", self.path) + "*"
        files: list[File] = []
        names: set[str] = set()
        for path in sorted({*glob.glob(self.path + "*"), *glob.glob(pattern)}):  # noqa: PTH207
            log = path if path == self.path else log_of(path)
            if not fnmatchcase(path, self.path) and not fnmatchcase(log, self.path):
                continue
            if len(names) == MAX_LOGS and log not in names:
                problems[self.path] = f"matches over {MAX_LOGS:,} logs; list it as several paths"
                continue
            names.add(log)
            try:
                files.append(File(path, log, os.stat(path)))  # noqa: PTH116
            except OSError as error:
                if os.path.lexists(path):
                    problems[path] = f"cannot be read ({error.strerror}); correct the link"
        if not problems and not any(fnmatchcase(each.path, self.path) for each in files):
            problems[self.path] = "does not exist; correct its path"
        return sorted(files, key=lambda each: (each.is_live, each.status.st_mtime))

    def _known_place(self, file: File, opened: Opened) -> Place | None:
        """Takes it from its list."""
        inode, own = file.status.st_ino, self.places.get(file.log, [])
        # A new file may begin just as its predecessor did.
        own = [each for each in own if not file.is_live or each.is_live or each.inode == inode]
        for place in sorted(own, key=lambda each: (each.inode != inode, -each.offset)):
            if opened.has(place):
                self.places[file.log].remove(place)
                return place
        # It has moved to a name that is no rotation's, or has its place from an older store.
        for log, places in self.places.items():
            for place in places if log != file.log else ():
                if (place.inode == inode or not log) and opened.has(place):
                    return replace(place)
        return None

    def _current_has(self, file: File, place: Place) -> bool:
        if not os.path.isfile(file.log):  # noqa: PTH113
            return False
        with closing(Opened(file.log)) as current:
            return current.has(place)

    def _new_place(self, file: File, opened: Opened) -> Place | None:
        """None while it is a copy that is still being made."""
        place, is_read = Place(opened.first or ""), self.caught_up is None
        if not file.is_live and self._current_has(file, place):
            opened.go_to_end(end := replace(place))
            if self._current_has(file, end):
                return None
        # After a copy and a truncation, the copy may lack the last lines that were read.
        for live in self.places.get(file.log, []) if not file.is_live else ():
            is_ahead = live.is_live and live.first == opened.first and opened.size() < live.offset
            if is_ahead and not self._current_has(file, live):
                live.is_live, is_read = False, True
        if is_read:
            opened.go_to_end(place)
        return place

    def _read(self, file: File) -> Iterator[tuple[File, Opened, Place, bytes | None]]:
        with closing(Opened(file.path)) as opened:
            if opened.inode() != file.status.st_ino:
                raise FileNotFoundError
            if opened.first is None:
                return
            if not (place := self._known_place(file, opened) or self._new_place(file, opened)):
                raise FileNotFoundError
            if file.is_live or not place.inode:
                place.inode = file.status.st_ino
            place.is_live = file.is_live
            self.places[file.log] = [*self.places.pop(file.log, []), place][-_MAX_PLACES:]
            self.changed.add(file.log)
            for line in opened.lines(place):
                self.changed.add(file.log)
                yield file, opened, place, line

    def _is_past(self, file: File, started: float) -> bool:
        # A plain file with a date in its name may be the current one, so its end is noted at first.
        if file.is_live or (self.caught_up is None and not file.path.endswith(".gz")):
            return False
        return file.status.st_mtime < (self.caught_up or started) - _MARGIN_SECONDS

    def new_lines(self) -> Iterator[tuple[File, Opened, Place, bytes | None]]:
        started, finished = time.time(), set()
        problems: dict[str, str] = {}
        is_complete = True
        for file in self._files(problems):
            version = file.status.st_ino, file.status.st_size, file.status.st_mtime_ns
            try:
                if not stat.S_ISREG(file.status.st_mode):
                    raise OSError(0, "Not a plain file")
                if version not in self._finished and not self._is_past(file, started):
                    yield from self._read(file)
                finished.add(version)
            # It is being rotated or compressed.
            except (FileNotFoundError, EOFError, zlib.error, gzip.BadGzipFile):
                is_complete = False
            except OSError as error:
                problems[file.path] = f"cannot be read ({error.strerror}); let Zeek's user read it"
                is_complete = False
        self._finished, self.problems = finished, problems
        for log in [*self.places][: -2 * MAX_LOGS] + [""] * ("" in self.places):
            self.places.pop(log, None)
            self.changed.add(log)
        if is_complete or self.caught_up is None:
            self.caught_up = started
