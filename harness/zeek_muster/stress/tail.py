"""Counts the alarms in logs that are still being written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TextIO

from ..cluster.verdict import Count
from ..zeek_logs import ALARM_LOG, Reader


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
        self._logs: dict[int, tuple[TextIO, Reader]] = {}
        self._rows_by_id: Counter[str] = Counter()
        self.catch_up()
        self._rows_by_id.clear()

    def catch_up(self) -> None:
        """Logs stay open, so that a rotation takes no row away."""
        for path in self._files or self._spool.glob(f"*/{ALARM_LOG}"):
            # A log has no file before its first row, nor just after a rotation.
            with suppress(FileNotFoundError):
                if (inode := path.stat().st_ino) not in self._logs:
                    self._logs[inode] = (
                        self._stack.enter_context(path.open(errors="replace")),
                        Reader(),
                    )
        for log, reader in self._logs.values():
            rows = reader.rows(log)
            self._rows_by_id.update(r["id"] for r in rows if self._is_ours(r.get("src", "")))

    def count(self, expected: int) -> Count:
        self.catch_up()
        found = len(self._rows_by_id)
        return Count(expected, found, sum(self._rows_by_id.values()) - found)
