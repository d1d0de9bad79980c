"""Reads a log, compressed or not."""

from __future__ import annotations

import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, cast

from isal import isal_zlib
from xopen import xopen

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

_DAMAGE: tuple[type[Exception], ...] = (
    OSError,
    zlib.error,
    cast(type[Exception], isal_zlib.error),
    lzma.LZMAError,
    ZstdError,
)
_PIECE_BYTES = 1 << 17

# A few bytes of an archive can unpack to gigabytes.
MAX_BYTES_WITHOUT_NEWLINE = 64 << 20


class DamageError(Exception):
    """Its text follows the file's name. All that came before the damage has been given."""


def _read(stream: BinaryIO, start: int, size: int) -> Iterator[bytes]:
    with cast(io.BufferedReader, xopen(stream, "rb", threads=0)) as text:
        if start:
            text.seek(start)
        yield from iter(lambda: text.read1(size), b"")


def pieces(stream: BinaryIO) -> Iterator[bytes]:
    """The text of a plain, gzip, bzip2, xz or zstd stream, a little at a time."""
    given = unbroken = 0
    try:
        for piece in _read(stream, 0, _PIECE_BYTES):
            unbroken = 0 if b"\n" in piece or b"\r" in piece else unbroken + len(piece)
            if unbroken > MAX_BYTES_WITHOUT_NEWLINE:
                raise DamageError("is damaged (a line has over 64 MiB)")
            given += len(piece)
            yield piece
    except EOFError:
        # The piece that the cut falls in has rows too.
        last = bytearray()
        with suppress(EOFError, *_DAMAGE):
            stream.seek(0)
            for byte in _read(stream, given, 1):
                last += byte
        yield bytes(last)
        raise DamageError("is truncated") from None
    except _DAMAGE as error:
        raise DamageError(f"is damaged ({error})") from None
