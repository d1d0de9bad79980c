"""Copies the rows of many log files into plain files that one query can read.

DuckDB cannot follow a change of header or keep the start of a truncated archive, and a query
for each of a week's files would take longer than their rows do.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

from ..zeek_logs import Header

_BATCH_BYTES = 32 << 20


@dataclass
class Batch:
    header: Header
    directory: Path
    # By the number of the log file that the rows are from.
    parts: dict[int, Path] = field(default_factory=dict)


def batches(runs: Iterable[tuple[int, Header, bytes]], scratch: Path) -> Iterator[Batch]:
    """Takes runs of rows, each with its file's number and header."""
    batch, size = None, 0
    for number, header, rows in runs:
        if batch is None or batch.header != header or size >= _BATCH_BYTES:
            if batch:
                yield batch
            batch, size = Batch(header, Path(mkdtemp(dir=scratch))), 0
        if number not in batch.parts:
            batch.parts[number] = batch.directory / str(number)
        with batch.parts[number].open("ab") as stream:
            size += stream.write(rows)
    if batch:
        yield batch
