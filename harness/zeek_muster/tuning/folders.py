"""Finds the logs in folders as zeekctl and logrotate leave them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path


def _files_in(folder: Path, warn: Callable[[str], None]) -> Iterator[Path]:
    def refused(error: OSError) -> None:
        warn(f"{error.filename}: {error.strerror}; it was left out")

    searched: set[Path] = set()
    # zeekctl's logs/current is a link.
    for parent, folders, names in os.walk(folder, onerror=refused, followlinks=True):
        folders[:] = [] if Path(parent).resolve() in searched else sorted(folders)
        searched.add(Path(parent).resolve())
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(Path.is_file, paths)


def find_files(paths: Sequence[Path], warn: Callable[[str], None]) -> list[Path]:
    """A file that is named twice is listed once."""
    found = (
        each for path in paths for each in (_files_in(path, warn) if path.is_dir() else [path])
    )
    return list({path.resolve(): path for path in found}.values())
