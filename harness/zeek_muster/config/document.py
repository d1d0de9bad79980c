"""A configuration file as lines, with the faults that any of them can have."""

from __future__ import annotations

import codecs
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from ..errors import InputError
from ..inputs import read_config_bytes
from ..output import new_file
from .findings import Finding, Place
from .text import decode_config, split_lines

MAX_LINES = 20_000

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_UNREADABLE = re.compile("[\0\udc80-\udcff]")
_TRAILING_COMMENT = re.compile(r"(?:^|\s+)([#;](?:\s.*)?|#.*)$")


@dataclass(frozen=True)
class Document:
    name: str
    lines: tuple[str, ...] = ()
    newline: str = "\n"
    has_mark: bool = False

    def numbered(self) -> Iterator[tuple[Place, str]]:
        for number, line in enumerate(self.lines, 1):
            yield Place(self.name, number), line

    def encoding_faults(self) -> Iterator[Finding]:
        if self.has_mark:
            message = "zeekctl cannot read a byte order mark (BOM); save as plain UTF-8"
            yield Finding(Place(self.name), message, mended=self.lines[0] or " ")
        for place, line in self.numbered():
            if _UNREADABLE.search(line):
                yield Finding(place, "this line is not UTF-8 text; save the file as plain UTF-8")
                return

    def mended_by(self, findings: Iterable[Finding]) -> Document:
        """Takes at most one finding for each line."""
        mends = {finding.place.line: finding.mended for finding in findings}
        lines: list[str] = []
        for place, line in self.numbered():
            mend = mends.get(place.line)
            lines += [line] if mend is None else mend.split("\n") if mend else []
        return replace(self, lines=tuple(lines), has_mark=False)

    def encoded(self) -> bytes:
        return self.newline.join(self.lines).encode("utf-8", "surrogateescape")


def read_document(path: Path) -> Document:
    content = read_config_bytes(path)
    text = decode_config(content)
    lines = tuple(split_lines(text))
    if len(lines) > MAX_LINES:
        raise InputError(f"{path}: has over {MAX_LINES:,} lines; name a configuration file")
    newline = "\r\n" if "\r\n" in text else "\n"
    return Document(path.name, lines, newline, content.startswith(_MARKS))


def split_comment(value: str) -> tuple[str, str]:
    """A value, and the comment after it that zeekctl would take for part of it."""
    if "#" not in value and ";" not in value:
        return value, ""
    match = _TRAILING_COMMENT.search(" ".join(value.split()) if len(value) > 1000 else value)
    if not match or match.string.count('"', 0, match.start()) % 2:
        return value, ""
    return match.string[: match.start()], match[1]


def comment_fault(place: Place, comment: str, setting: str) -> Finding:
    message = "a comment after a value becomes part of it; put it on its own line"
    return Finding(place, message, mended=f"{comment}\n{setting}")


def rewrite(path: Path, content: bytes) -> Path:
    """Replaces a file, keeping its owner and mode. Returns the backup."""
    names = (f"{path.name}.bak{f'.{number}' if number else ''}" for number in count())
    backup = next(each for each in map(path.with_name, names) if not os.path.lexists(each))
    shutil.copy2(path, backup)
    before = path.stat()
    with new_file(path, force=True) as stream:
        os.fchmod(stream.fileno(), before.st_mode & 0o7777)
        if os.geteuid() == 0:
            os.fchown(stream.fileno(), before.st_uid, before.st_gid)
        stream.write(content)
    return backup
