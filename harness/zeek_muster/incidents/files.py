"""Finds Muster's log files, and reads their rows as text."""

from __future__ import annotations

import bz2
import lzma
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from isal import isal_zlib

from ..errors import InputError

# Rotation puts a date or a number after the name, and json-streaming-logs a prefix before it.
_NAME = re.compile(
    r"(?:json_streaming_)?(muster_(?:alarm|incident|ledger|block)|notice)(?:[.-]|__)"
)
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    ".gz": lambda: isal_zlib.decompressobj(wbits=31),
    ".bz2": bz2.BZ2Decompressor,
    ".xz": lzma.LZMADecompressor,
}

# A # that begins a line. With the # in front, re searches for it quickly.
_COMMENT = re.compile(rb"#(?<![^\n]#)(.*)\n")

_READ_BYTES = 1 << 15
MAX_ROW_BYTES = 1 << 20


@dataclass(frozen=True)
class LogFile:
    path: Path
    log: str


@dataclass(frozen=True)
class Header:
    """What the lines that begin with # say. JSON has none, and so no fields."""

    fields: tuple[str, ...] = ()
    separator: str = "\t"
    set_separator: str = ","
    empty_field: str = "(empty)"
    unset_field: str = "-"

    def after(self, line: str) -> Header:
        if escaped := re.fullmatch(r"#separator \\x([0-7][0-9a-f])", line):
            return replace(self, separator=chr(int(escaped[1], 16)))
        if plain := re.fullmatch(r"#separator (.)", line):
            return replace(self, separator=plain[1])
        name, *values = line[1:].split(self.separator)
        if name == "fields":
            return replace(self, fields=tuple(values))
        if name in ("set_separator", "empty_field", "unset_field") and values:
            return Header(**{**vars(self), name: values[0]})
        return self


def _refuse(error: OSError) -> None:
    raise error


def find_logs(paths: Sequence[Path]) -> list[LogFile]:
    """Searches directories. Other logs are left out, so that a shell's * may name them."""
    found: dict[Path, LogFile] = {}
    searched: set[Path] = set()

    def consider(path: Path) -> None:
        if match := _NAME.match(path.name):
            found.setdefault(path.resolve(), LogFile(path, match[1]))

    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or directory; name Zeek's logs or their folder")
        if not path.is_dir():
            consider(path)
            continue
        # zeekctl's logs/current is a link.
        for parent, folders, names in os.walk(path, onerror=_refuse, followlinks=True):
            if Path(parent).resolve() in searched:
                folders.clear()
            searched.add(Path(parent).resolve())
            for name in sorted(names):
                consider(Path(parent, name))
    if not any(file.log.startswith("muster_") for file in found.values()):
        raise InputError(
            f"{paths[0]}: no file is named like muster_alarm.log, muster_incident.log or "
            "muster_ledger.log; name the folder that Zeek logs to"
        )
    return list(found.values())


def _unpacked(stream: IO[bytes], suffix: str) -> Iterator[bytes]:
    """Unlike gzip.open, it gives all that comes before the end of a truncated archive."""
    pieces = iter(lambda: stream.read(_READ_BYTES), b"")
    if suffix not in _DECOMPRESSORS:
        yield from pieces
        return
    member = _DECOMPRESSORS[suffix]()
    for piece in pieces:
        while piece:
            member = _DECOMPRESSORS[suffix]() if member.eof else member
            yield member.decompress(piece)
            piece = member.unused_data
    if not member.eof:
        raise EOFError


def _whole_lines(path: Path, warn: Callable[[str], None]) -> Iterator[bytes]:
    rest = b""
    with path.open("rb") as stream:
        try:
            for piece in _unpacked(stream, path.suffix):
                lines, newline, rest = (rest + piece).rpartition(b"\n")
                yield lines + newline
                # What is left of such a row is counted as unreadable.
                rest = rest[:MAX_ROW_BYTES]
        except EOFError:
            return warn("is truncated; the rows before the cut were read")
        except (OSError, isal_zlib.error, lzma.LZMAError) as error:  # type: ignore[misc]
            return warn(f"is damaged ({error}); the rows before the damage were read")
    if rest.startswith(b"{") and rest.endswith(b"}"):
        yield rest + b"\n"
    elif rest:
        warn("is truncated in its last row; the rows before it were read")
    return None


def read_rows(path: Path, warn: Callable[[str], None]) -> Iterator[tuple[Header, bytes]]:
    """Runs of whole rows in UTF-8. The header can change, as in files joined with cat."""
    header = Header()
    for lines in _whole_lines(path, warn):
        # Searching for one byte is many times as fast as splitting.
        for index, part in enumerate(_COMMENT.split(lines) if b"#" in lines else [lines]):
            text = part.decode(errors="backslashreplace" if header.fields else "replace")
            if index % 2:
                header = header.after(f"#{text}")
            elif text:
                # DuckDB would take a carriage return for the end of a row.
                yield header, text.encode().replace(b"\r", rb"\x0d" if header.fields else b"")
