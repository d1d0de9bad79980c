"""The JSON lines of Caddy, Traefik and nginx."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from .request import (
    MAX_TEXT,
    NO_REQUEST,
    Request,
    UnusableLineError,
    address_in,
    peer_in,
    request_from,
    seconds_in,
    with_plain_quotes,
)

Row = dict[str, Any]

_UNKNOWN = "are JSON, but lack the client, time or request of Caddy, Traefik, nginx or http.log"

# Parsing takes some hundred bytes for each value, and a line could hold millions.
_MAX_QUOTES, _MAX_PUNCTUATION = 100_000, 200_000

# nginx has no names of its own for these, so they are its variables' and the usual others.
_NGINX = {
    "client": ("remote_addr", "remote_ip", "client_ip", "client"),
    "time": ("time_iso8601", "time_local", "time", "timestamp", "@timestamp", "ts", "msec"),
    "method": ("request_method", "method"),
    "target": ("request_uri", "uri", "url", "path"),
    "status": ("status", "response", "status_code"),
    "size": ("body_bytes_sent", "bytes_sent", "bytes"),
}
_NGINX_HEADERS = {
    "referer": ("http_referrer", "referer", "referrer"),
    "user-agent": ("user_agent", "agent"),
    "host": ("host", "server_name"),
    "x-forwarded-for": ("x_forwarded_for",),
}


def _unique(pairs: list[tuple[str, Any]]) -> Row:
    """A server that escapes nothing lets a client add a second address."""
    row = dict(pairs)
    if len(row) < len(pairs):
        raise UnusableLineError("name a field twice; log with escape=json")
    return row


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, strict=False)


def _as_bytes(text: str) -> str:
    """One character for each byte. Only a \\u escape gives a wider one."""
    if text.isascii():
        return text
    return text.encode("utf-8" if max(text) > "\xff" else "latin-1", "replace").decode("latin-1")


def _request(found: Row, line: str, headers: dict[str, str]) -> Request:
    time = str(found["time"])
    return request_from(
        seconds_in(time) if ":" in time else float(time) / (1000 if float(time) > 1e11 else 1),
        found["client"],
        _as_bytes(line if len(line) < MAX_TEXT else line[: MAX_TEXT + 50]),
        str(found["status"]),
        str(found["size"]),
        {name.lower(): _as_bytes(value) for name, value in headers.items()},
        _as_bytes(found["user"] or "-"),
    )


def _named(request: Request, client: str | None) -> Request:
    """The server names another client only for a peer that it takes for a proxy."""
    if client and address_in(client) != request.client:
        request.evidence = "relay"
    return request


def _caddy(row: Row) -> Request:
    sent = row["request"]
    headers = {name: ",".join(lines) for name, lines in sent.get("headers", {}).items()}
    found = {"time": row["ts"], "status": row["status"], "size": row.get("size")}
    found.update(
        client=sent.get("remote_ip") or peer_in(sent["remote_addr"]), user=row.get("user_id")
    )
    line = f"{sent['method']} {sent['uri']} HTTP/1.1"
    request = _request(found, line, {**headers, "Host": sent.get("host", "")})
    request.shows_browsers = True
    return _named(request, sent.get("client_ip"))


def _traefik(row: Row) -> Request:
    headers = {name[8:]: value for name, value in row.items() if name.startswith("request_")}
    found: Row = {"client": peer_in(row["ClientAddr"]), "user": row.get("ClientUsername")}
    found.update(status=row.get("DownstreamStatus"), size=row.get("DownstreamContentSize"))
    found["time"] = row.get("StartUTC") or row.get("StartLocal") or row["time"]
    # ClientHost is X-Forwarded-For if there is one, and else the peer.
    named = str(row.get("ClientHost", found["client"]))
    if address_in(named) != address_in(found["client"]):
        headers["X-Forwarded-For"] = named
    line = f"{row['RequestMethod']} {row['RequestPath']} HTTP/1.1"
    return _named(_request(found, line, {**headers, "Host": row.get("RequestHost", "")}), named)


def _nginx(row: Row) -> Request:
    def first(keys: tuple[str, ...]) -> Any:
        return next((row[key] for key in keys if key in row), "-")

    found = {name: first(keys) for name, keys in _NGINX.items()}
    if "-" in (found["client"], found["time"]):
        raise KeyError
    headers = {name: str(first(keys)) for name, keys in _NGINX_HEADERS.items()}
    headers.update((k[5:].replace("_", "-"), str(v)) for k, v in row.items() if k[:5] == "http_")
    line = row.get("request")
    if not isinstance(line, str) or " " not in line:
        line = f"{found['method']} {found['target']}"
    request = _request({**found, "user": row.get("remote_user")}, line, headers)
    # Browsers send that header only over TLS.
    request.shows_browsers = "sec-fetch-site" in headers and row.get("scheme") != "http"
    return request


_READERS: dict[str, Callable[[Row], Request]] = {
    "Caddy's JSON": _caddy,
    "Traefik's JSON": _traefik,
    "nginx's JSON": _nginx,
}
KINDS = tuple(_READERS)


def _parsed(line: str) -> Row:
    if len(line) > _MAX_QUOTES:
        parts = with_plain_quotes(line).split('"', _MAX_QUOTES)
        if len(parts) > _MAX_QUOTES or sum(map(len, parts[::2])) > _MAX_PUNCTUATION:
            raise UnusableLineError("have over 50,000 values")
    # nginx's default escapes are no JSON.
    if "\\x" in line:
        line = line.replace("\\\\", "\0").replace("\\x", "\\u00").replace("\0", "\\\\")
    try:
        return dict(_DECODER.decode(line))
    except (ValueError, TypeError, RecursionError):
        raise UnusableLineError("are not whole JSON objects") from None


def kind_of(line: str) -> str:
    row = _parsed(line)
    return KINDS[0 if isinstance(row.get("request"), dict) else 1 if "RequestMethod" in row else 2]


def read_line(line: str, kind: str) -> Request:
    row = _parsed(line)
    try:
        return _READERS[kind](row)
    except (KeyError, TypeError, ValueError, AttributeError):
        # These servers write their other messages to the same file.
        raise UnusableLineError(NO_REQUEST if "level" in row else _UNKNOWN) from None
