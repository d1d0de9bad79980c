"""Tells a full disk from the failures that it causes."""

from __future__ import annotations

import errno
from pathlib import Path
from tempfile import TemporaryFile

from ..errors import InputError

_TRIAL_BYTES = 1 << 16


def check_room(directory: Path, fix: str = "use a smaller --factor or another --out") -> None:
    """Tries a write, since the free space shows neither quotas nor what root may still use."""
    try:
        with TemporaryFile(dir=directory) as trial:
            trial.write(bytes(_TRIAL_BYTES))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        disk = next(each for each in (directory, *directory.parents) if each.is_mount())
        raise InputError(f"{disk}: the disk is full; free some space, or {fix}") from None
