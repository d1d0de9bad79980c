"""The JSON lines of Caddy, Traefik and nginx."""

from __future__ import annotations

import json
import re
from typing import Any

from .request import NO_REQUEST, Request, UnusableLineError, peer_in, request_from, seconds_in

_UNKNOWN = "are JSON, but lack the client, time or request of Caddy, Traefik, nginx or http.log"

# nginx has no names of its own for these, so they are its variables' and the usual others.
_NGINX = {
    "client": ("remote_addr", "remote_ip", "client_ip", "client"),
    "time": ("time_iso8601", "time_local", "time", "timestamp", "@timestamp", "ts", "msec"),
    "method": ("request_method", "method"),
    "target": ("request_uri", "uri", "url", "path"),
    "status": ("status", "response", "status_code"),
    "size": ("body_bytes_sent", "bytes_sent", "bytes"),
    "user": ("remote_user",),
    "Referer": ("http_referer", "http_referrer", "referer", "referrer"),
    "User-Agent": ("http_user_agent", "user_agent", "agent"),
    "Host": ("host", "http_host", "server_name"),
    "X-Forwarded-For": ("http_x_forwarded_for", "x_forwarded_for"),
}
_TRAEFIK = {
    "time": ("StartUTC", "StartLocal", "time"),
    "method": ("RequestMethod",),
    "target": ("RequestPath",),
    "status": ("DownstreamStatus",),
    "size": ("DownstreamContentSize",),
    "user": ("ClientUsername",),
    "Referer": ("request_Referer",),
    "User-Agent": ("request_User-Agent",),
    "Host": ("RequestHost",),
    "X-Forwarded-For": ("ClientHost",),
}
_HEADERS = ("Referer", "User-Agent", "Host", "X-Forwarded-For")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A server that escapes nothing lets a client add a second address."""
    row = dict(pairs)
    if len(row) < len(pairs):
        raise UnusableLineError("name a field twice; log with escape=json")
    return row


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, strict=False)


def _picked(row: dict[str, Any], names: dict[str, tuple[str, ...]]) -> dict[str, Any]:
    return {
        field: next((row[key] for key in keys if row.get(key) not in (None, "")), "-")
        for field, keys in names.items()
    }


def _caddy(row: dict[str, Any]) -> dict[str, Any]:
    request = row["request"]
    client = request.get("client_ip") or request.get("remote_ip") or peer_in(request["remote_addr"])
    headers = request.get("headers", {})
    return {
        **{name: ", ".join(headers.get(name, ["-"])) for name in _HEADERS},
        "client": client,
        "time": row["ts"],
        "status": row["status"],
        "size": row.get("size"),
        "method": request["method"],
        "target": request["uri"],
        "user": row.get("user_id"),
        "Host": request.get("host", "-"),
    }


def _request(row: dict[str, Any]) -> Request:
    if isinstance(row.get("request"), dict):
        found = _caddy(row)
    elif "RequestMethod" in row:
        found = {**_picked(row, _TRAEFIK), "client": peer_in(row["ClientAddr"])}
    else:
        found = _picked(row, _NGINX)
    if "-" in (found["client"], found["time"]):
        raise UnusableLineError(NO_REQUEST if "msg" in row else _UNKNOWN)
    request = row.get("request")
    if not isinstance(request, str) or " " not in request:
        request = f"{found['method']} {found['target']}"
    time = str(found["time"])
    return request_from(
        seconds_in(time) if ":" in time else float(time),
        found["client"],
        request.encode("utf-8" if max(request) > "\xff" else "latin-1", "replace").decode(
            "latin-1"
        ),
        str(found["status"]),
        str(found["size"]),
        {
            name: str(found[name]).encode("latin-1", "replace").decode("latin-1")
            for name in _HEADERS
        },
        str(found["user"] or "-").encode("latin-1", "replace").decode("latin-1"),
    )


def read_line(line: str) -> Request:
    # nginx's default escapes are no JSON.
    if "\\x" in line:
        line = re.sub(r"\\(\\|x)", lambda found: found[0] if found[1] != "x" else "\\u00", line)
    try:
        row = _DECODER.decode(line)
    except (ValueError, RecursionError):
        raise UnusableLineError("are not whole JSON objects") from None
    try:
        return _request(row)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise UnusableLineError(_UNKNOWN) from None
