"""Feeds the same bytes to processes whose CPU times are to be compared."""

from __future__ import annotations

import fcntl
import select
import sys
import termios
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import IO

from .process import Child

_PIECE_BYTES = 1 << 19
_POLL_MILLISECONDS = 4

# Linux's number, which fcntl has by name from Python 3.10 on.
_F_SETPIPE_SZ = 1031


def _wait_until_read(pipe: IO[bytes]) -> None:
    """Also returns when the reader has gone, which poll reports unasked."""
    gone = select.poll()
    gone.register(pipe, 0)
    while int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder):
        if gone.poll(_POLL_MILLISECONDS):
            return


def feed_in_turns(
    source: IO[bytes],
    children: Collection[Child],
    on_piece: Callable[[int], object] = lambda _: None,
) -> None:
    """Each child reads a piece while the others wait. If one ends early, its status says why.

    A piece fits the pipe: a blocked writer would be woken by every read of the slowest child,
    at that child's expense. `on_piece` is told the size of each piece that all have read.
    """
    for child in children:
        fcntl.fcntl(child.stdin, _F_SETPIPE_SZ, _PIECE_BYTES)
    with suppress(BrokenPipeError), source:
        while piece := source.read(_PIECE_BYTES):
            for child in children:
                child.stdin.write(piece)
                child.stdin.flush()
                _wait_until_read(child.stdin)
            on_piece(len(piece))
    for child in children:
        with suppress(BrokenPipeError):
            child.stdin.close()
