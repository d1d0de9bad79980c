"""Alarms found against alarms expected."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..zeek_logs import ALARM_LOG, read_log


@dataclass(frozen=True)
class Count:
    expected: int
    # Distinct alarm ids in the log, and rows that repeat one.
    found: int
    repeated: int

    @property
    def fault(self) -> str | None:
        if self.expected == 0 and self.found == 0:
            return "no alarm was expected, so nothing was tested; use a trace with an attack in it"
        if self.found < self.expected:
            return f"{self.expected - self.found:,} alarms are missing"
        if self.found > self.expected:
            return f"{self.found - self.expected:,} alarms more than expected"
        if self.repeated:
            return f"{self.repeated:,} rows repeat an alarm"
        return None


def count_alarms(logs: Path, expected: int) -> Count:
    ids = [row["id"] for row in read_log(logs / ALARM_LOG)]
    return Count(expected, len(set(ids)), len(ids) - len(set(ids)))
