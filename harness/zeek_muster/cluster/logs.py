"""The logs that a test run leaves."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ..zeek_logs import Reader

ALARM_LOG = "muster_alarm.log"


def read_log(path: Path) -> Iterator[dict[str, str]]:
    """A log with no rows has no file."""
    if path.exists():
        with path.open(errors="backslashreplace", newline="\n") as stream:
            yield from Reader().rows(stream)
