"""Gives the rows of conn.log and http.log one form, whether they were tab-separated or JSON."""

from __future__ import annotations

import re
from typing import Any

from ..weblogs.request import UnusableLineError, microseconds_of, seconds_in
from ..zeek_logs import Reader


def time_in(row: dict[str, Any]) -> int:
    """In microseconds."""
    value = row["ts"]
    if isinstance(value, str) and ":" in value:
        return microseconds_of(seconds_in(value))
    # JSON::TS_MILLIS
    return microseconds_of(float(value) / 1000 if float(value) > 1e11 else float(value))


def _as_in_tsv(value: Any) -> Any:
    """Zeek's JSON writes a byte that is not UTF-8 as \\xNN, and leaves a backslash single."""
    if isinstance(value, list):
        return [_as_in_tsv(each) for each in value if isinstance(each, str)]
    if not isinstance(value, str):
        return value
    text = value.encode("utf-8", "replace").decode("latin-1")
    return re.sub(r"\\(?!x[0189a-f][0-9a-f]|x7f)", r"\\\\", text) if "\\" in text else text


def row_in(line: str, reader: Reader) -> dict[str, Any]:
    """Has no unset value, and its texts are still escaped."""
    header, is_json = reader.header, line.startswith("{")
    try:
        row = reader.row(line.encode("latin-1").decode() if is_json else line) or {}
    except (ValueError, RecursionError):
        raise UnusableLineError("are not whole JSON objects") from None
    if not is_json and len(row) < len(set(header.fields)):
        raise UnusableLineError("have fewer cells than #fields names")
    unset = (None,) if is_json else (header.unset_field, header.empty_field)
    # Log::default_scope_sep may be "_".
    return {
        name.replace("id_", "id.", 1): _as_in_tsv(value) if is_json else value
        for name, value in row.items()
        if value not in unset
    }
