"""A site's own patterns for the logins of any service. docs/logins.md describes the file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_MAX_BYTES = 1 << 16
_COLUMNS = ["service", "result", "program", "pattern"]
_RESULTS = {"failure": "failed", "success": "succeeded"}
_FIELDS = {
    "<HOST>": r"(?<![\da-fA-F.])(?P<host>\d+\.\d+\.\d+\.\d+(?!\d)"
    r"|[\da-fA-F]*:[\da-fA-F:.]*[\da-fA-F])",
    "<USER>": r"(?P<user>.*)",
    "<TIME>": r"(?P<time>\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-][\d:]+)?|\w{3} [ \d]\d [\d:]{8})",
}


class Pattern(NamedTuple):
    service: str
    result: str
    # "-" for a log that is not syslog's.
    program: str
    regex: re.Pattern[str]

    def match(self, program: str, text: str) -> re.Match[str] | None:
        """None also if another address would fit, since a client may have written one."""
        found = self.regex.fullmatch(text) if self.program == (program or "-") else None
        if not found:
            return None
        other = self.regex.fullmatch(text[: found.start("host")] + "?" + text[found.end("host") :])
        return None if other else found


def _pattern_in(line: str) -> Pattern:
    """Raises a ValueError that says what to change."""
    cells = [*map(_unquoted, line.split(None, 3))]
    if len(cells) < len(_COLUMNS):
        raise ValueError(
            "write a service, failure or success, a program and a pattern, divided by tabs"
        )
    service, result, program, text = cells
    if not re.fullmatch(r"[A-Za-z][\w-]{0,19}", service, re.ASCII):
        raise ValueError(f"service '{service[:60]}' is not one short word; write one like vpn")
    if result.lower() not in _RESULTS:
        raise ValueError(f"result '{result[:60]}' is unknown; write failure or success")
    if not re.fullmatch(r"[\w./-]+", program, re.ASCII):
        raise ValueError(f"program '{program[:60]}' is no name; write it as in the log, or -")
    if text.count("<HOST>") != 1 or "\t" in text:
        raise ValueError("the pattern needs <HOST> once, for the client's address, and no tab")
    for field, regex in _FIELDS.items():
        text = text.replace(field, regex)
    try:
        return Pattern(service.lower(), _RESULTS[result.lower()], program, re.compile(text))
    except re.error as error:
        raise ValueError(
            f"the pattern is no regular expression ({error.msg}); correct it"
        ) from None


def _unquoted(cell: str) -> str:
    """As a spreadsheet saves a cell."""
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell


def _lines_of(path: str) -> list[str]:
    with Path(path).open("rb") as stream:
        data = stream.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES or b"\0" in data:
        raise OSError(0, "it is over 64 KiB, UTF-16 or not text")
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\xc2\xa0", b" ")
    return [line.strip().decode("latin-1") for line in data.splitlines()]


def read_patterns(paths: Iterable[str]) -> tuple[list[Pattern], dict[str, str]]:
    """The patterns that can be used, and by "FILE:LINE" or "FILE" what is wrong with the rest."""
    patterns, problems = [], {}
    for path in paths:
        try:
            lines = _lines_of(path)
        except OSError as error:
            problems[path], lines = f"cannot be read ({error.strerror}); correct that", []
        for number, line in enumerate(lines, 1):
            is_header = line.lower().replace('"', "").split() == _COLUMNS
            try:
                if line and not is_header and not line.startswith(("#", '"#')):
                    patterns.append(_pattern_in(line))
            except ValueError as error:
                problems[f"{path}:{number}"] = str(error)
    return patterns, problems
