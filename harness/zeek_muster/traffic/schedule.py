"""The order of the packets of all copies, a bounded window at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.int64]

_WINDOW_PACKETS = 1 << 15


class Window(NamedTuple):
    """Parallel arrays, in order of time."""

    times_ns: Times
    packets: NDArray[np.int64]
    copies: NDArray[np.int64]


def copy_delays(times_ns: Times, factor: int, concatenate: bool) -> Times:
    """Staggered copies start evenly over the seed's duration, a microsecond apart or more."""
    duration_us = int(times_ns[-1] - times_ns[0]) // 1000 + 1
    copies = np.arange(factor, dtype=np.int64)
    if concatenate:
        return copies * (duration_us * 1000)
    return (copies * max(duration_us / factor, 1.0)).astype(np.int64) * 1000


def windows(times_ns: Times, delays: Times) -> Iterator[Window]:
    """Every sum of a seed time and a delay, in order. Within a copy, ties keep their order."""
    # The cost of a window grows with the array that is walked, so that is the shorter one.
    walk_packets = len(times_ns) <= len(delays)
    short, long = (times_ns, delays) if walk_packets else (delays, times_ns)
    target = max(_WINDOW_PACKETS, len(short))
    place_bits = (2 * target + len(times_ns)).bit_length()
    max_span = 1 << (62 - place_bits)
    taken = np.zeros(len(short), np.int64)
    remaining, span = len(short) * len(long), 1000

    while remaining:
        open_rows = taken < len(long)
        start = int((short[open_rows] + long[taken[open_rows]]).min())
        while True:
            counts = np.searchsorted(long, start + span - short) - taken
            total = int(counts.sum())
            if total <= 2 * target or span == 1:
                break
            span = max(1, span * target // total)

        places = np.arange(total)
        rows = np.repeat(np.arange(len(short)), counts)
        columns = places + np.repeat(taken - (np.cumsum(counts) - counts), counts)
        keys = (np.repeat(short - start, counts) + long.take(columns)) << place_bits | places
        keys.sort()
        order = keys & ((1 << place_bits) - 1)
        packets, copies = (rows, columns) if walk_packets else (columns, rows)
        yield Window((keys >> place_bits) + start, packets.take(order), copies.take(order))

        taken += counts
        remaining -= total
        span = min(max(1, span * min(target, 8 * total) // total), max_span)
