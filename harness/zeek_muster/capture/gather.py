"""Writes many small spans of memory without joining them first, which would cost as much again."""

from __future__ import annotations

import ctypes
import errno
import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# os.writev wants a Python object for every span.
_writev = ctypes.CDLL(None, use_errno=True).writev
_writev.argtypes = (ctypes.c_int, ctypes.c_void_p, ctypes.c_int)
_writev.restype = ctypes.c_ssize_t

_SPANS_PER_CALL = os.sysconf("SC_IOV_MAX")


class Gathering(NamedTuple):
    # Rows of address and length, as in struct iovec.
    spans: NDArray[np.uintp]
    # The arrays that the spans point into, which must live until they are written.
    owners: list[NDArray[np.uint8]]


def write_gathered(descriptor: int, gathering: Gathering) -> None:
    spans = gathering.spans
    base, ends = spans.ctypes.data, np.cumsum(spans[:, 1], dtype=np.int64)
    first = written = 0
    while first < len(spans):
        stop = min(first + _SPANS_PER_CALL, len(spans))
        taken = _writev(descriptor, base + first * spans.strides[0], stop - first)
        if taken < 0 and (number := ctypes.get_errno()) != errno.EINTR:
            raise OSError(number, os.strerror(number))
        written += max(taken, 0)
        if written == ends[stop - 1]:
            first = stop
            continue
        first = int(np.searchsorted(ends, written, side="right"))
        address, length = map(int, spans[first])
        left = int(ends[first]) - written
        spans[first] = address + length - left, left
