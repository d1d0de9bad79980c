"""One HTTP request or login, as a log or the command line gives it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from ipaddress import IPv6Address, ip_address

METHOD = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")
NO_REQUEST = "hold no HTTP request"

# Only this much of a text is read. A target of this length is too long to be examined anyway.
MAX_TEXT = 40_000

# libpcap reads a packet's seconds as a signed 32-bit number.
_END_OF_2037 = 2145916800

_TIME_FORMATS = ("%d/%b/%Y:%H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S")
_VERSION = re.compile(r"HTTP/[0-9](\.[0-9])?", re.IGNORECASE)
_NUMBER = re.compile(r"[0-9]{1,15}")

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|[\\\"bnrtv])")
_LETTERS = {"b": "\b", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


class UnusableLineError(Exception):
    """Its text completes "N lines ...", and is the same for all lines of a kind."""


@dataclass
class Request:
    """Texts hold one character for each byte."""

    microseconds: int
    client: bytes
    method: str
    # As it was sent.
    target: str
    # 0 if there was no reply.
    status: int
    # By their names in lower case.
    headers: Mapping[str, str] = field(default_factory=dict)
    # None where the log does not say.
    server: bytes | None = None
    port: int | None = None
    # Of the reply's body. For a login, the seconds that its connection took.
    body_bytes: int = 0
    body_type: str = ""
    # The name that HTTP authentication gave.
    user: str = ""
    # "unconfirmed" if a client may have written the line itself, and "relay" if the server
    # takes the client for a proxy.
    evidence: str = ""
    # Whether the log would have the headers that tell a browser.
    shows_browsers: bool = False
    # The result of a login in an authentication log, whose `method` is its service.
    login: str = ""


def address_in(text: str) -> bytes | None:
    return _address_in(text) if len(text) < 64 else None


@lru_cache(maxsize=1 << 14)
def _address_in(text: str) -> bytes | None:
    try:
        address = ip_address(text.strip("[]").partition("%")[0])
    except ValueError:
        return None
    mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
    return (mapped or address).packed


def microseconds_of(seconds: float) -> int:
    if not 1 <= seconds < _END_OF_2037:
        raise UnusableLineError("have a time outside the years 1970 to 2037")
    return round(seconds * 1e6)


def unescaped(text: str) -> str:
    """Undoes the backslash escapes of Apache, nginx and Zeek."""

    def byte(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if code[0] == "x" else _LETTERS.get(code, code)

    return _ESCAPE.sub(byte, text[: 4 * MAX_TEXT]) if "\\" in text else text


def with_plain_quotes(line: str) -> str:
    """The same line, in which each quote that is left was written by the server."""
    return line.replace("\\\\", "\\x5c").replace('\\"', "\\x22") if "\\" in line else line


def percent_encoded(text: str, special: re.Pattern[str]) -> str:
    return special.sub(lambda found: f"%{ord(found[0]):02X}", text)


def seconds_in(text: str) -> float:
    return _seconds_in(text[:64])


@lru_cache(maxsize=4096)
def _seconds_in(text: str) -> float:
    text = re.sub(r"(\.[0-9]{6})[0-9]+", r"\1", text)
    zone = " %z" if re.search(r" [-+Z]", text) else "%z"
    for start in _TIME_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, start + ".%f" * ("." in text) + zone).timestamp()
    raise UnusableLineError("have no time like 10/Oct/2025:13:55:36 +0000")


def peer_in(text: str) -> str:
    """Without its port."""
    return text.rpartition(":")[0]


def _method_and_target(request: str) -> tuple[str, str]:
    method, _, rest = request.partition(" ")
    target, _, version = rest.rpartition(" ")
    if not _VERSION.fullmatch(version):
        target = rest if rest.startswith(("/", "http://", "https://")) else ""
    if not METHOD.fullmatch(method) or not target.strip(" "):
        raise UnusableLineError(NO_REQUEST)
    return method, target.strip(" ")


def request_from(
    seconds: float,
    client: str,
    request: str,
    status: str,
    size: str,
    headers: Mapping[str, str],
    user: str = "-",
) -> Request:
    """Of a line's fields, in which "-" means none."""
    if not (address := address_in(client)):
        raise UnusableLineError("have no client address; log addresses, not names")
    method, target = _method_and_target(request)
    code, length = (int(each) if _NUMBER.fullmatch(each) else 0 for each in (status, size))
    kept = {name: value for name, value in headers.items() if value not in ("-", "")}
    name, time = "" if user == "-" else user, microseconds_of(seconds)
    return Request(time, address, method, target, code, kept, body_bytes=length, user=name)
