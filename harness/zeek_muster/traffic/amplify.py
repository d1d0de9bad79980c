"""Streams the copies of a seed as pcap records."""

from __future__ import annotations

import mmap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import numpy as np

from ..background import run_in_background
from ..capture.gather import Gathering, write_gathered
from ..capture.packet import LAST_PCAP_TIME, file_header
from ..errors import InputError
from .forms import Form
from .hashing import pair_hash
from .heads import Heads, Words, head_size, readdress, stamp
from .mapping import Indexes, Mapping, Numbers
from .schedule import Window, copy_delays, windows
from .seed import Seed

# Called with the number of packets written so far.
Progress = Callable[[int], None]

_CHUNK_BYTES, _CHUNK_PACKETS, _CHUNKS_IN_FLIGHT = 16 << 20, 1 << 13, 8

# A record with a bare ACK fits in its head, and so costs the kernel one span instead of two.
_SHORT_RECORD = 88


class _Records:
    """The seed's records, mapped into memory."""

    def __init__(self, seed: Seed) -> None:
        with seed.pcap.open("rb") as stream:
            self._mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self.bytes = np.frombuffer(self._mapped, np.uint8)

    def heads(self, starts: Indexes, size: int) -> Heads:
        """A copy of the `size` bytes at each start."""
        every = np.ndarray((len(self.bytes) - size + 1,), f"V{size}", self.bytes, strides=(1,))
        return every[starts].view(np.uint8).reshape(-1, size)

    def let_go(self) -> None:
        """Keeps a large seed from staying in memory."""
        if len(self.bytes) > _CHUNK_BYTES:
            self._mapped.madvise(mmap.MADV_DONTNEED)


@dataclass(frozen=True)
class Amplifier:
    seed: Seed
    mapping: Mapping
    factor: int
    concatenate: bool = False

    def __post_init__(self) -> None:
        first, last = int(self.seed.times_ns[0]), int(self.seed.times_ns[-1])
        spans = self.factor - 1 if self.concatenate else min(1, self.factor - 1)
        if last + spans * (last - first) + 1000 * (self.factor - 1) > LAST_PCAP_TIME:
            raise InputError(
                f"{self.seed.name}: its copies would run past 2106, where pcap's clock ends; "
                "use a smaller --factor or a shorter seed"
            )

    @property
    def packets(self) -> int:
        return len(self.seed) * self.factor

    @property
    def size(self) -> int:
        header, end = int(self.seed.offsets[0]), int(self.seed.offsets[-1])
        return header + (end - header) * self.factor

    def _windows(self) -> Iterator[Window]:
        times = self.seed.times_ns
        return windows(times, copy_delays(times, self.factor, self.concatenate))

    def _gather(self, records: _Records, window: Window, tick_ns: int) -> Gathering:
        """Each record is a rewritten copy of its head, and then the rest as it lies in the seed."""
        seed, spans = self.seed, np.empty((len(window.packets), 4), np.uintp)
        owners, numbers = [records.bytes], seed.form_numbers.take(window.packets)
        present = np.flatnonzero(np.bincount(numbers)) if len(seed.forms) > 1 else [0]
        for number in present:
            chosen = np.flatnonzero(numbers == number) if len(present) > 1 else slice(None)
            times, packets, copies = (column[chosen] for column in window)
            form = seed.forms[number] if self.mapping.pools else Form((), ())
            starts, size = seed.offsets.take(packets), head_size(form)
            if int(starts.max()) + _SHORT_RECORD <= len(records.bytes):
                size = max(size, _SHORT_RECORD)
            lengths = seed.offsets[1:].take(packets) - starts
            heads, in_head = records.heads(starts, size), np.minimum(lengths, size)
            stamp(heads, times, tick_ns)
            readdress(heads, form, self._addresses(form, packets, copies.view(np.uint64)))
            owners.append(heads)
            spans[chosen, 0] = np.arange(heads.ctypes.data, heads.ctypes.data + heads.size, size)
            spans[chosen, 1] = in_head
            spans[chosen, 2] = starts + in_head + records.bytes.ctypes.data
            spans[chosen, 3] = lengths - in_head
        return Gathering(spans.reshape(-1, 2), owners)

    def _addresses(self, form: Form, packets: Indexes, copies: Numbers) -> Iterator[Words]:
        first_address = self.seed.first_address.take(packets).astype(np.intp)
        for slot, (_, size) in enumerate(form.addresses):
            addresses = self.seed.address_numbers[slot:].take(first_address)
            upper = self.mapping.upper(copies, addresses)
            yield (upper,) if size == 4 else (upper, self.mapping.lower(upper, addresses))

    def _workers_of(self, window: Window, workers: int) -> Numbers:
        copies, pairs = window.copies.view(np.uint64), self.seed.pairs[window.packets]
        ends = (self.mapping.word_sums(copies, pairs[:, side]) for side in (0, 1))
        return pair_hash(*ends) % np.uint64(workers)

    def _pieces(
        self, records: _Records, files: int, progress: Progress
    ) -> Iterator[tuple[int, Gathering]]:
        tick_ns, made = 1 if self.seed.has_nanoseconds else 1000, 0
        step = min(_CHUNK_PACKETS, 1 + _CHUNK_BYTES // int(np.diff(self.seed.offsets).max()))
        for window in self._windows():
            parts = [window]
            if files > 1:
                workers = self._workers_of(window, files)
                choices = (np.flatnonzero(workers == n) for n in range(files))
                parts = [Window(*(column[chosen] for column in window)) for chosen in choices]
            for file, part in enumerate(parts):
                for begin in range(0, len(part.packets), step):
                    chunk = Window(*(column[begin : begin + step] for column in part))
                    yield file, self._gather(records, chunk, tick_ns)
            made += len(window.packets)
            progress(made)

    def write(self, streams: list[BinaryIO], progress: Progress) -> None:
        """Writes one pcap per stream, split by the innermost address pair."""
        for stream in streams:
            stream.write(file_header(self.seed.has_nanoseconds))
            stream.flush()
        records = _Records(self.seed)
        pieces = self._pieces(records, len(streams), progress)

        def write_piece(file: int, piece: Gathering) -> None:
            write_gathered(streams[file].fileno(), piece)
            records.let_go()

        # Ctrl-C could not end a thread that a full pipe holds up.
        if not all(stream.seekable() for stream in streams):
            for file, piece in pieces:
                write_piece(file, piece)
            return
        writes = (partial(write_piece, file, piece) for file, piece in pieces)
        run_in_background(writes, threads=1, in_flight=_CHUNKS_IN_FLIGHT)
