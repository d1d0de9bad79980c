"""Progress on stderr and tables on stdout."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Union

from ..config.findings import printable
from ..words import shown

Cells = Sequence[Union[str, float, None]]


@contextmanager
def progress_line(is_logged: bool = False) -> Iterator[Callable[[str, int, int], None]]:
    """Takes a stage, its work so far and its work in all. A terminal redraws one line.

    Off a terminal it is silent, unless `is_logged` asks for a line now and then, and at the end.
    """
    redraws, shown_at = sys.stderr.isatty(), time.monotonic()

    def show(stage: str, done: int, total: int) -> None:
        nonlocal shown_at
        is_due = time.monotonic() - shown_at >= (0.1 if redraws else 5) or 0 < done == total
        if is_due and (redraws or is_logged):
            shown_at = time.monotonic()
            text = printable(f"{stage}: {min(done / total, 1):.0%}" if total else stage)
            print(
                f"\r{text}\x1b[K" if redraws else f"{text}\n", end="", file=sys.stderr, flush=True
            )

    try:
        yield show
    finally:
        print("\r\x1b[K" * redraws, end="", file=sys.stderr, flush=True)


def warn(*warnings: str) -> None:
    sys.stderr.writelines(f"zeek-muster: warning: {printable(each)}\n" for each in warnings)


def print_figures(title: str, header: Sequence[str], rows: Iterable[Cells]) -> None:
    print(title, *aligned([header, *rows]), "", sep="\n")


def remark_lines(remarks: dict[str, int]) -> list[str]:
    return [f"{packets:,} of the trace's packets {text}" for text, packets in remarks.items()]


def aligned(rows: Sequence[Cells]) -> list[str]:
    """A table as plain lines, with numbers to the right. It never cuts a cell."""
    texts = [[*map(shown, row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts)]
    justify = [
        str.rjust if any(isinstance(cell, (int, float)) for cell in column) else str.ljust
        for column in zip(*rows)
    ]
    return [
        "  ".join(pad(text, width) for pad, text, width in zip(justify, row, widths)).rstrip()
        for row in texts
    ]


def print_lines(*lines: object) -> None:
    """Whatever came from a log or a file stays text, in any locale."""
    encoding = sys.stdout.encoding
    for line in lines:
        print(printable(str(line)).encode(encoding, "backslashreplace").decode(encoding))
