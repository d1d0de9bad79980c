"""Outputs that appear whole or not at all."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from .errors import InputError


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.part")


def _behind_link(path: Path) -> Path:
    # Resolving more than the last link would lead out of a container's /proc/PID/root.
    return path.resolve() if path.is_symlink() else path


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device()


def check_new_file(path: Path, force: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path}: is a directory; name a file")
    if path.exists() and not force and not _is_stream(path):
        raise InputError(f"{path}: exists; choose another name or add --force")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no directory {path.parent}; create it first")


@contextmanager
def new_file(path: Path, force: bool) -> Iterator[BinaryIO]:
    """Writes a draft that takes the name only on success. Pipes are written directly."""
    check_new_file(path, force)
    if _is_stream(path):
        with path.open("wb") as stream:
            yield stream
        return
    path = _behind_link(path)
    draft = _draft_of(path)
    try:
        with draft.open("wb") as stream:
            yield stream
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: Path, content: bytes, force: bool) -> None:
    with new_file(path, force) as stream:
        stream.write(content)


def write_json(path: Path, content: Any) -> None:
    write_file(path, json.dumps(content, indent=2).encode() + b"\n", force=True)


def check_new_directory(path: Path, force: bool, marker: str) -> None:
    """Even with force, only a directory that holds `marker` is ours to replace."""
    if not path.exists():
        return
    if not path.is_dir():
        raise InputError(f"{path}: is a file; name a directory")
    if not any(path.iterdir()):
        return
    if not (path / marker).exists():
        raise InputError(f"{path}: holds other files and no {marker}; name a new directory")
    if not force:
        raise InputError(f"{path}: holds an earlier result; choose another name or add --force")


@contextmanager
def new_directory(path: Path, force: bool, marker: str) -> Iterator[Path]:
    """Yields a draft directory whose content moves to `path` only on success."""
    check_new_directory(path, force, marker)
    path = _behind_link(path).absolute()
    # An existing directory is kept: it may be a mount point, or someone's working directory.
    draft = path / _draft_of(path).name if path.exists() else _draft_of(path)
    draft.mkdir(parents=True)
    try:
        yield draft
        path.mkdir(exist_ok=True)
        for old in path.iterdir():
            if old.is_dir() and not old.is_symlink():
                if old != draft:
                    shutil.rmtree(old)
            else:
                old.unlink()
        for new in draft.iterdir():
            new.rename(path / new.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
