"""Rewrites the heads of many pcap records at once: all up to the last field that changes."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..capture.checksum import MODULUS
from ..capture.packet import NANOSECONDS, RECORD_HEADER
from .forms import Form
from .mapping import Numbers
from .schedule import Times

# One row per record.
Heads = NDArray[np.uint8]
# An IPv4 address, or the halves of an IPv6 one.
Words = tuple[Numbers, ...]

_FRAME = RECORD_HEADER.size


def head_size(form: Form) -> int:
    ends = [at + size for at, size in form.addresses] + [rule.at + 2 for rule in form.checksums]
    return _FRAME + max(ends, default=0)


def _column(heads: Heads, at: int, dtype: str) -> NDArray[Any]:
    return np.ndarray((len(heads),), dtype, heads, at, heads.strides[:1])


def stamp(heads: Heads, times_ns: Times, tick_ns: int) -> None:
    """The times are in order."""
    first = int(times_ns[0]) // NANOSECONDS
    seconds = first if first == int(times_ns[-1]) // NANOSECONDS else times_ns // NANOSECONDS
    _column(heads, 0, "<i8")[:] = (times_ns - seconds * NANOSECONDS) // tick_ns << 32 | seconds


def _replace(heads: Heads, at: int, words: Words) -> NDArray[np.int64]:
    """Returns what a checksum's sum gains by it."""
    if len(words) == 1:
        field, new = _column(heads, at, "=u4"), words[0].astype(">u4").view("=u4")
        change: NDArray[np.int64] = np.subtract(new, field.copy(), dtype=np.int64)
        field[:] = new
        return change
    change = np.zeros(len(heads), np.int64)
    for half, word in enumerate(words):
        field, wide = _column(heads, at + 8 * half, "=u8"), word.astype(">u8").view("=u8")
        change += (wide % MODULUS).astype(np.int64) - (field % MODULUS).astype(np.int64)
        field[:] = wide
    return change


def readdress(heads: Heads, form: Form, addresses: Iterable[Words]) -> None:
    """Puts in an address for each of the form's, and keeps its checksums right."""
    changes = [_replace(heads, _FRAME + at, new) for (at, _), new in zip(form.addresses, addresses)]
    # An IP header and its TCP header mostly gain the same. Byte order makes no difference to it.
    sums: dict[tuple[int, ...], NDArray[np.uint32]] = {}
    for rule in form.checksums:
        if rule.multiples not in sums:
            terms = (times * change for times, change in zip(rule.multiples, changes) if times)
            total = reduce(np.add, terms)
            sums[rule.multiples] = (total - total // MODULUS * MODULUS).astype(np.uint32)
        field = _column(heads, _FRAME + rule.at, "=u2")
        # UDP writes a sum of zero as 65,535, the others as 0.
        moved = sums[rule.multiples] + field + np.uint32(MODULUS - rule.is_udp)
        field[:] = (moved - moved // MODULUS * MODULUS + rule.is_udp).astype(np.uint16)
