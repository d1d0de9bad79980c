"""What the lines of all of Zeek's logs share, tab-separated or JSON."""

from __future__ import annotations

import json
import re
from typing import Any

from ..weblogs.request import UnusableLineError, microseconds_of, seconds_in


def time_in(row: dict[str, Any]) -> int:
    """In microseconds."""
    value = row["ts"]
    if isinstance(value, str) and ":" in value:
        return microseconds_of(seconds_in(value))
    # JSON::TS_MILLIS
    return microseconds_of(float(value) / 1000 if float(value) > 1e11 else float(value))


def tsv_row(line: str, columns: list[str]) -> dict[str, Any]:
    """Has no unset value, and its texts are still escaped."""
    cells = line.split("\t")
    if len(cells) < len(columns):
        raise UnusableLineError("have fewer cells than #fields names")
    return {column: cell for column, cell in zip(columns, cells) if cell not in ("-", "(empty)")}


def _as_in_tsv(value: Any) -> Any:
    """Zeek's JSON writes a byte that is not UTF-8 as \\xNN, and leaves a backslash single."""
    if isinstance(value, list):
        return [_as_in_tsv(each) for each in value if isinstance(each, str)]
    if not isinstance(value, str):
        return value
    text = value.encode("utf-8", "replace").decode("latin-1")
    return re.sub(r"\\(?!x[0189a-f][0-9a-f]|x7f)", r"\\\\", text) if "\\" in text else text


def json_row(line: str) -> dict[str, Any]:
    """The same of a line that starts with a brace."""
    try:
        row = json.loads(line.encode("latin-1"))
    except (ValueError, RecursionError):
        raise UnusableLineError("are not whole JSON objects") from None
    # Log::default_scope_sep may be "_".
    return {
        name.replace("id_", "id.", 1): _as_in_tsv(value)
        for name, value in row.items()
        if value is not None
    }
