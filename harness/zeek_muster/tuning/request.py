"""One HTTP request, as a log or the command line gives it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv6Address, ip_address

METHOD = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")
NO_REQUEST = "hold no HTTP request"

# What stands for the server where a log does not name it, by the size of an address.
STAND_IN_SERVERS = {4: "192.0.2.80", 16: "2001:db8::80"}

# libpcap reads a packet's seconds as a signed 32-bit number.
_END_OF_2037 = 2145916800

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|[\\\"bnrtv])")
_LETTERS = {"b": "\b", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


class UnusableLineError(Exception):
    """Its text completes "N lines ...", and is the same for all lines of a kind."""


@dataclass(frozen=True)
class Request:
    """Texts hold one character for each byte."""

    microseconds: int
    client: bytes
    method: str
    # As it was sent.
    target: str
    # 0 if there was no reply.
    status: int
    headers: tuple[tuple[str, str], ...] = ()
    # None where the log does not say.
    server: bytes | None = None
    port: int | None = None
    # Of the reply's body.
    body_bytes: int = 0
    body_type: str = ""


@lru_cache(maxsize=1 << 16)
def address_in(text: str) -> bytes | None:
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

    return _ESCAPE.sub(byte, text) if "\\" in text else text


def percent_encoded(text: str, special: re.Pattern[str]) -> str:
    return special.sub(lambda found: f"%{ord(found[0]):02X}", text)
