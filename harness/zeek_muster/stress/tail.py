"""Counts the alarms in logs that are still being written."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TextIO

from ..cluster.logs import ALARM_LOG
from ..cluster.verdict import Count


def _ids_and_sources(log: TextIO, columns: list[str]) -> Iterator[tuple[str, str]]:
    """The new rows, in either of Zeek's formats. `columns` keeps the header between calls."""
    while True:
        start, line = log.tell(), log.readline()
        if not line.endswith("\n"):
            log.seek(start)
            return
        cells = line[:-1].split("\t")
        if cells[0] == "#fields":
            columns[:] = cells[1:]
        elif not line.startswith("#"):
            row = json.loads(line) if line.startswith("{") else dict(zip(columns, cells))
            yield row["id"], row.get("src", "")


class AlarmTail:
    """Follows the alarm log of each node under `spool`, from now on."""

    def __init__(
        self,
        stack: ExitStack,
        spool: Path,
        is_ours: Callable[[str], bool] = lambda _: True,
        files: Sequence[Path] = (),
    ) -> None:
        """`is_ours` picks alarms by their source. `files` names the logs, if that is known."""
        self._stack, self._spool, self._is_ours, self._files = stack, spool, is_ours, files
        self._logs: dict[int, tuple[TextIO, list[str]]] = {}
        self._rows_by_id: Counter[str] = Counter()
        self.catch_up()
        self._rows_by_id.clear()

    def catch_up(self) -> None:
        """Logs stay open, so that a rotation takes no row away."""
        for path in self._files or self._spool.glob(f"*/{ALARM_LOG}"):
            # A log has no file before its first row, nor just after a rotation.
            with suppress(FileNotFoundError):
                if (inode := path.stat().st_ino) not in self._logs:
                    self._logs[inode] = self._stack.enter_context(path.open(errors="replace")), []
        for log, columns in self._logs.values():
            rows = _ids_and_sources(log, columns)
            self._rows_by_id.update(name for name, source in rows if self._is_ours(source))

    def count(self, expected: int) -> Count:
        self.catch_up()
        found = len(self._rows_by_id)
        return Count(expected, found, sum(self._rows_by_id.values()) - found)
