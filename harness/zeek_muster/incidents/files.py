"""Finds Muster's log files, and reads their rows as text."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..archives import DamageError, pieces
from ..errors import InputError
from ..folders import files_in
from ..zeek_logs import Header

# Rotation puts a date or a number after the name, and json-streaming-logs a prefix before it.
_NAME = re.compile(
    r"(?:json_streaming_)?(muster_(?:alarm|incident|ledger|block|operator|exemption)"
    r"|notice|conn(?!-summary))(?:[.-]|__)"
)

# A # that begins a line. With the # in front, re searches for it quickly.
_COMMENT = re.compile(rb"#(?<![^\n]#)(.*)\n")

MAX_ROW_BYTES = 1 << 20


@dataclass(frozen=True)
class LogFile:
    path: Path
    log: str


def _refuse(error: OSError) -> None:
    raise error


def find_logs(paths: Sequence[Path]) -> list[LogFile]:
    """Searches directories. Other logs are left out, so that a shell's * may name them."""
    found: dict[Path, LogFile] = {}

    def consider(path: Path) -> None:
        if match := _NAME.match(path.name):
            found.setdefault(Path(os.path.realpath(path)), LogFile(path, match[1]))

    for path in paths:
        if not os.path.lexists(path):
            raise InputError(f"{path}: no such file or directory; name Zeek's logs or their folder")
        for each in files_in(path, _refuse) if path.is_dir() else [path]:
            consider(each)
    if not any(file.log.startswith("muster_") for file in found.values()):
        raise InputError(
            f"{paths[0]}: no file is named like muster_alarm.log, muster_incident.log or "
            "muster_ledger.log; name the folder that Zeek logs to"
        )
    return list(found.values())


def _whole_lines(path: Path, warn: Callable[[str], None]) -> Iterator[bytes]:
    if not path.is_file():
        return warn("is a broken link or no plain file, and was left out")
    if path.suffix in (".gz", ".bz2", ".xz", ".zst") and not path.stat().st_size:
        return warn("is truncated; it is empty")
    rest = b""
    try:
        with path.open("rb") as stream:
            for piece in pieces(stream):
                lines, newline, rest = (rest + piece).rpartition(b"\n")
                yield lines + newline
                # What is left of such a row is counted as unreadable.
                rest = rest[:MAX_ROW_BYTES]
    except DamageError as error:
        return warn(f"{error}; the rows before that were read")
    if rest.startswith(b"{") and rest.endswith(b"}"):
        yield rest + b"\n"
    elif rest:
        warn("is truncated in its last row; the rows before it were read")
    return None


def _lines_with(needle: bytes, lines: bytes) -> bytes:
    kept, end = [], 0
    while (place := lines.find(needle, end)) >= 0:
        start, end = lines.rfind(b"\n", 0, place) + 1, lines.index(b"\n", place) + 1
        kept.append(lines[start:end])
    return b"".join(kept)


def read_rows(
    path: Path, warn: Callable[[str], None], needle: bytes = b""
) -> Iterator[tuple[Header, bytes]]:
    """Runs of whole rows in UTF-8. The header can change, as in files joined with cat."""
    header = Header()
    for lines in _whole_lines(path, warn):
        # Searching for one byte is many times as fast as splitting.
        for index, part in enumerate(_COMMENT.split(lines) if b"#" in lines else [lines]):
            if needle and not index % 2:
                part = _lines_with(needle, part)
            text = part.decode(errors="backslashreplace" if header.fields else "replace")
            if index % 2:
                header = header.after(f"#{text}")
            elif text:
                # DuckDB would take a carriage return for the end of a row.
                yield header, text.encode().replace(b"\r", rb"\x0d" if header.fields else b"")
