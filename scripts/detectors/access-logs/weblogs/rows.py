"""Requests as the rows that ../requests.zeek reads."""

from __future__ import annotations

import os
import re
import socket
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from .request import MAX_TEXT, Request

_COLUMNS = (
    "ts log peer method target status size mime_type server p host referrer agent user headers"
    " evidence shows_browsers login state"
).split()
_MAX_HEADER = 512
_SPECIAL = re.compile(r"[^ -+\--\[\]-~]|^[-(]")

_PASSWORD, _SALT = re.compile(r"(?<=pma_password=)[^&]*"), os.urandom(16)
_OWN_COLUMNS = "host", "referer", "user-agent"

# Zeek is given these headers too, and any other that ends in an address, which may name the client.
_WANTED = {"origin", "accept", "accept-language", "accept-encoding", "sec-fetch-site"}
_NAMES_A_CLIENT = re.compile(
    r'(?:\d+\.\d+\.\d+\.\d+|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:]*)[]":\d]*$'
)


def cell(text: str) -> str:
    return _SPECIAL.sub(lambda found: f"\\x{ord(found[0]):02x}", text) or "-"


def _without_password(text: str) -> str:
    """A salted hash tells a new guess from a repeat as well."""
    if "pma_password=" not in text:
        return text
    return _PASSWORD.sub(lambda found: sha256(_SALT + found[0].encode()).hexdigest()[:16], text)


def _address(packed: bytes | None) -> str:
    family = socket.AF_INET if len(packed or "") == 4 else socket.AF_INET6
    return socket.inet_ntop(family, packed) if packed else "-"


def _headers(request: Request) -> Iterable[str]:
    for name, value in request.headers.items():
        if name in _OWN_COLUMNS:
            continue
        if name in _WANTED:
            yield cell(f"{name.upper()}:{value[:_MAX_HEADER]}")
        elif name.endswith(("forwarded", "forwarded-for")) or _NAMES_A_CLIENT.search(value[-60:]):
            yield cell(f"{name[:100].upper()}:{value[-_MAX_HEADER:]}")


def row(log: str, request: Request) -> str:
    """`log` is a cell already."""
    r = request
    headers = ",".join(list(_headers(r))[:40]) or "(empty)"
    # Caddy shows that a refused request had credentials, but not whose.
    user = r.user or "?" * (r.status == 401 and "authorization" in r.headers)
    texts = (*(r.headers.get(name, "") for name in _OWN_COLUMNS), user)
    cells = "\t".join(cell(_without_password(text[:_MAX_HEADER])) for text in texts)
    return (
        f"{r.microseconds / 1e6:.6f}\t{log}\t{_address(r.client)}\t{r.method}"
        f"\t{cell(_without_password(r.target[:MAX_TEXT]))}\t{r.status}"
        f"\t{r.body_bytes}\t{r.body_type or '-'}"
        f"\t{_address(r.server)}\t{r.port or '-'}\t{cells}\t{headers}"
        f"\t{r.evidence or '-'}\t{'T' if r.shows_browsers else 'F'}\t{r.login or '-'}\t-"
    )


def write_batch(path: Path, rows: Iterable[str], state: str = "") -> None:
    """No reader sees half of it. The state, if there is any, is a last row of its own."""
    last = ["-\t" * (len(_COLUMNS) - 1) + cell(state)] if state else []
    draft = path.with_name("draft")
    draft.write_text("\n".join(["\t".join(["#fields", *_COLUMNS]), *rows, *last, ""]))
    draft.rename(path)
