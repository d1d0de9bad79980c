"""Searches folders as zeekctl and logrotate leave them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path


def files_in(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Follows links, as zeekctl's logs/current is one. So a file may come under two names."""
    searched: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        folders[:] = [] if Path(parent).resolve() in searched else sorted(folders)
        searched.add(Path(parent).resolve())
        yield from (Path(parent, name) for name in sorted(names))
