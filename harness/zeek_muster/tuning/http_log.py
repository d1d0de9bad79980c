"""The lines of Zeek's http.log, tab-separated or JSON."""

from __future__ import annotations

import json
import re
from typing import Any

from .access_log import seconds_in
from .request import (
    METHOD,
    NO_REQUEST,
    Request,
    UnusableLineError,
    address_in,
    microseconds_of,
    percent_encoded,
    unescaped,
)

_HEADERS = {"host": "Host", "referrer": "Referer", "user_agent": "User-Agent"}
_MIME_TYPE = re.compile(r"[\w./+-]{1,100}", re.ASCII)
_NOT_HTTP_LOG = "lack http.log's ts, id.orig_h, id.resp_h or uri"

# Zeek logs a target with one layer of encoding undone. This puts back what must have had it.
_WAS_ENCODED = re.compile(r"[%\x00-\x20\x7f-\xff]")


def _seconds(value: Any) -> float:
    if isinstance(value, str) and ":" in value:
        return seconds_in(value)
    # JSON::TS_MILLIS
    return float(value) / 1000 if float(value) > 1e11 else float(value)


def _request(row: dict[str, Any]) -> Request:
    """`row` has no unset value, and its texts are still escaped."""
    client, server = address_in(row["id.orig_h"]), address_in(row["id.resp_h"])
    port, status = int(row.get("id.resp_p", 80)), int(row.get("status_code", 0))
    if not client or not server or len(client) != len(server) or not 0 <= port < 65536:
        raise UnusableLineError(_NOT_HTTP_LOG)
    time = microseconds_of(_seconds(row["ts"]))
    if not METHOD.fullmatch(row.get("method", "")) or not row.get("uri"):
        raise UnusableLineError(NO_REQUEST)
    headers = [(name, unescaped(row[column])) for column, name in _HEADERS.items() if column in row]
    for entry in row.get("proxied", ()):
        name, _, value = unescaped(entry).partition(" -> ")
        if METHOD.fullmatch(name):
            headers.append((name, value))
    target = percent_encoded(unescaped(row["uri"]), _WAS_ENCODED)
    types = [each for each in row.get("resp_mime_types", ()) if _MIME_TYPE.fullmatch(each)]
    body = int(row.get("response_body_len", 0)) % 2**63, "".join(types[:1])
    return Request(time, client, row["method"], target, status, tuple(headers), server, port, *body)


def _checked(row: dict[str, Any]) -> Request:
    try:
        return _request(row)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise UnusableLineError(_NOT_HTTP_LOG) from None


def read_tsv_line(line: str, columns: list[str]) -> Request:
    cells = line.split("\t")
    if "uri" not in columns:
        raise UnusableLineError(_NOT_HTTP_LOG)
    if len(cells) < len(columns):
        raise UnusableLineError("have fewer cells than #fields names")
    row: dict[str, Any] = {
        column: cell for column, cell in zip(columns, cells) if cell not in ("-", "(empty)")
    }
    for column in ("proxied", "resp_mime_types"):
        row[column] = row.get(column, "").split(",")
    return _checked(row)


def _as_in_tsv(value: Any) -> Any:
    """Zeek's JSON writes a byte that is not UTF-8 as \\xNN, and leaves a backslash single."""
    if isinstance(value, list):
        return [_as_in_tsv(each) for each in value if isinstance(each, str)]
    if not isinstance(value, str):
        return value
    text = value.encode("utf-8", "replace").decode("latin-1")
    return re.sub(r"\\(?!x[0189a-f][0-9a-f]|x7f)", r"\\\\", text) if "\\" in text else text


def read_json_line(line: str) -> Request:
    try:
        row = json.loads(line.encode("latin-1"))
    except (ValueError, RecursionError):
        raise UnusableLineError("are not whole JSON objects") from None
    # Log::default_scope_sep may be "_".
    return _checked(
        {
            name.replace("id_", "id.", 1): _as_in_tsv(value)
            for name, value in row.items()
            if value is not None
        }
    )
