"""Progress on stderr and tables on stdout."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from ..config.findings import printable


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Takes a stage, its packets so far and its packets in all. Silent off a terminal."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return

    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("read", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total + 1
        )


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="right" if index else "left")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, width=None if sys.stdout.isatty() else 200).print(table)


def print_figures(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str | float | None]]
) -> None:
    from ..stress.page import shown

    print(title)
    print_table(header, ([*map(shown, row)] for row in rows))
    print()


def remark_lines(remarks: dict[str, int]) -> list[str]:
    return [f"{packets:,} of the trace's packets {text}" for text, packets in remarks.items()]


class ProgressLines:
    """Progress with no library: one line that a terminal redraws, and else a line now and then."""

    def __init__(self) -> None:
        self._redraws = sys.stderr.isatty()
        self._interval = 0.1 if self._redraws else 5
        self._shown_at = time.monotonic()

    def show(self, stage: str, done: int, total: int, at_once: bool = False) -> None:
        if not at_once and time.monotonic() - self._shown_at < self._interval:
            return
        self._shown_at = time.monotonic()
        text = f"{stage}: {min(done / total, 1):.0%}" if total else stage
        sys.stderr.write(f"\r{text}\x1b[K" if self._redraws else f"{text}\n")
        sys.stderr.flush()

    def close(self) -> None:
        sys.stderr.write("\r\x1b[K" * self._redraws)
        sys.stderr.flush()


def aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    """A table as plain lines, with numbers to the right."""
    texts = [[f"{c:,}" if isinstance(c, int) else str(c or "-") for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts)]
    justify = [str.rjust if isinstance(cell, int) else str.ljust for cell in rows[-1]]
    return [
        "  ".join(pad(text, width) for pad, text, width in zip(justify, row, widths)).rstrip()
        for row in texts
    ]


def print_lines(*lines: object) -> None:
    """Whatever came from a log or a file stays text, in any locale."""
    encoding = sys.stdout.encoding
    for line in lines:
        print(printable(str(line)).encode(encoding, "backslashreplace").decode(encoding))
