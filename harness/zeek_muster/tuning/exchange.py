"""A request and its reply, as the packets of one TCP connection."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_address
from typing import NamedTuple

from ..capture import build
from ..capture.anatomy import TCP
from ..capture.build import ACK, FIN, PSH, SYN
from ..weblogs.request import STAND_IN_SERVERS, Request, percent_encoded

_LINE_BREAK = re.compile(r"[\r\n]")

# Zeek gives up on a connection that sends 16 KiB with no ack.
_SEGMENT_BYTES = 8192
_FIRST_CLIENT_PORT, _CLIENT_PORTS = 34000, 30000


@dataclass(frozen=True)
class Server:
    """What to assume where a log does not say."""

    addresses: tuple[bytes, ...] = ()
    port: int = 80
    host: str | None = None

    def address_for(self, client: bytes) -> bytes:
        of_its_family = (each for each in self.addresses if len(each) == len(client))
        return next(of_its_family, None) or _STAND_INS[len(client)]


_STAND_INS = {size: ip_address(text).packed for size, text in STAND_IN_SERVERS.items()}


class Exchange(NamedTuple):
    client: bytes
    server: bytes
    port: int
    message: bytes
    reply: bytes


def _reply(request: Request) -> bytes:
    """A log has no bodies. The reason phrase gives their size and type to detector.zeek."""
    if not 100 <= request.status <= 999:
        return b""
    line = f"HTTP/1.1 {request.status} {request.body_bytes} {request.body_type}".rstrip()
    return f"{line}\r\nContent-Length: 0\r\n\r\n".encode()


def exchange_of(request: Request, server: Server) -> Exchange:
    headers = list(request.headers)
    if server.host and "Host" not in dict(headers):
        headers.append(("Host", server.host))
    if request.user:
        secret = b64encode(request.user.encode("latin-1") + b":").decode()
        headers.append(("Authorization", f"Basic {secret}"))
    lines = [f"{request.method} {request.target} HTTP/1.1", *map(": ".join, headers), "", ""]
    message = "\r\n".join(percent_encoded(line, _LINE_BREAK) for line in lines)
    address = request.server or server.address_for(request.client)
    port = request.port or server.port
    return Exchange(request.client, address, port, message.encode("latin-1"), _reply(request))


def _segments(exchange: Exchange) -> Iterator[tuple[int, int, bytes]]:
    """The side, which is 0 for the client, the flags and the payload."""
    yield 0, SYN, b""
    yield 1, SYN | ACK, b""
    for start in range(0, len(exchange.message), _SEGMENT_BYTES):
        if start:
            yield 1, ACK, b""
        yield 0, PSH | ACK, exchange.message[start : start + _SEGMENT_BYTES]
    yield 1, FIN | ACK, exchange.reply
    yield 0, FIN | ACK, b""


def frames(exchange: Exchange, number: int) -> Iterator[bytes]:
    """`number` keeps connections apart."""
    ends = exchange.client, exchange.server
    ports = _FIRST_CLIENT_PORT + number % _CLIENT_PORTS, exchange.port
    sequence = [number * 100_003 + 1, number * 100_003 + 1]
    for side, flags, payload in _segments(exchange):
        other = 1 - side
        numbers = sequence[side], sequence[other] if flags & ACK else 0
        pair = ends[side], ends[other]
        segment = build.tcp_segment(*pair, (ports[side], ports[other]), flags, numbers, payload)
        sequence[side] += len(payload) + bool(flags & (SYN | FIN))
        yield build.ip_frame(*pair, TCP, segment)
