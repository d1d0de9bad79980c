"""The lines of Zeek's http.log, tab-separated or JSON."""

from __future__ import annotations

import re
from typing import Any

from ..weblogs.request import (
    METHOD,
    NO_REQUEST,
    Request,
    UnusableLineError,
    address_in,
    percent_encoded,
    unescaped,
)
from .zeek_log import time_in

_HEADERS = {"host": "host", "referrer": "referer", "user_agent": "user-agent", "origin": "origin"}
_MIME_TYPE = re.compile(r"[\w./+-]{1,100}", re.ASCII)
NOT_HTTP_LOG = "lack http.log's ts, id.orig_h, id.resp_h or uri"

# Zeek logs a target with one layer of encoding undone. This puts back what must have had it.
_WAS_ENCODED = re.compile(r"[%\x00-\x20\x7f-\xff]")


def has_columns(names: set[str]) -> bool:
    """sip.log and smtp.log have some of them too."""
    return bool(names & {"uri", "response_body_len"}) and not names & {"call_id", "request_from"}


def _items(value: str | list[str]) -> list[str]:
    return value.split(",") if isinstance(value, str) else value


def _request(row: dict[str, Any]) -> Request:
    """`row` has no unset value, and its texts are still escaped."""
    client, server = address_in(row["id.orig_h"]), address_in(row["id.resp_h"])
    port, status = int(row.get("id.resp_p", 80)), int(row.get("status_code", 0))
    if not client or not server or len(client) != len(server) or not 0 <= port < 65536:
        raise UnusableLineError(NOT_HTTP_LOG)
    time = time_in(row)
    if not METHOD.fullmatch(row.get("method", "")) or not row.get("uri"):
        raise UnusableLineError(NO_REQUEST)
    headers = {name: unescaped(row[column]) for column, name in _HEADERS.items() if column in row}
    for entry in _items(row.get("proxied", [])):
        name, _, value = unescaped(entry).partition(" -> ")
        if METHOD.fullmatch(name):
            headers[name.lower()] = value
    target = percent_encoded(unescaped(row["uri"]), _WAS_ENCODED)
    types = [each for each in _items(row.get("resp_mime_types", [])) if _MIME_TYPE.fullmatch(each)]
    body = int(row.get("response_body_len", 0)) % 2**63, "".join(types[:1])
    user = unescaped(row.get("username", ""))
    return Request(time, client, row["method"], target, status, headers, server, port, *body, user)


def read_row(row: dict[str, Any]) -> Request:
    try:
        return _request(row)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise UnusableLineError(NOT_HTTP_LOG) from None
