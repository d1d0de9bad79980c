"""Reads small input files whole."""

from __future__ import annotations

from pathlib import Path

from .errors import InputError

MAX_CONFIG_BYTES = 4 << 20


def read_config_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; name a readable file") from error
    if len(content) > MAX_CONFIG_BYTES:
        raise InputError(f"{path}: is over 4 MiB; name a configuration file")
    return content
