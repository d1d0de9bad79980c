"""Seeded traces of what a border sensor mostly sees: files for `zeek -C -r`, which are never sent.

The site is 198.19.0.0/16, and remote hosts are scattered over 240.0.0.0/4. Connections are short,
which is the hard case for a script: a real link has more packets for each.
"""

from __future__ import annotations

import random
import struct
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from zeek_muster.capture.build import ACK, FIN, PSH, RST, SYN

# The connections of each mix, chosen so that Zeek alone takes a few seconds.
MIXES = {
    "dns": 60_000,
    "tls": 20_000,
    "http": 8_000,
    "sweeps": 100_000,
    "noise": 100_000,
    "border": 60_000,
}
LOCAL_NET = "198.19.0.0/16"

# The public capture and list of URLs that the mixes tls, http and border are made from.
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

_START, _CONNECTIONS_PER_SECOND = 1_780_000_000, 500
_BROWSER = (
    b"Host: www.example.com\r\n"
    b"User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0\r\n"
    b"Accept: text/html,*/*;q=0.8\r\nAccept-Language: en-GB,en;q=0.5\r\n"
    b"Accept-Encoding: gzip, deflate\r\n"
    b"Referer: http://www.example.com/\r\nConnection: keep-alive\r\n"
)
_REPLY = (
    b"HTTP/1.1 %d X\r\nServer: nginx\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%s"
)

End = tuple[bytes, int]
# Whether the client speaks, and its bytes.
Turn = tuple[bool, bytes]


def _local(number: int) -> bytes:
    return bytes((198, 19)) + (number % 65000 + 1).to_bytes(2, "big")


def _far(number: int) -> bytes:
    return (0xF0000000 + (number * 2654435761 + 12345) % 0x0EFFFFFF).to_bytes(4, "big")


def _frame(src: End, dst: End, protocol: int, rest: bytes) -> bytes:
    """With no checksums, which would take longer to add than Zeek takes to read the trace."""
    header = struct.pack(">BBHHHBBH", 0x45, 0, 24 + len(rest), 1, 0, 64, protocol, 0)
    ports = struct.pack(">HH", src[1], dst[1])
    return bytes(12) + b"\x08\x00" + header + src[0] + dst[0] + ports + rest


def _tcp(src: End, dst: End, flags: int, seq: int = 1000, ack: int = 0, data: bytes = b"") -> bytes:
    return _frame(src, dst, 6, struct.pack(">IIBBHHH", seq, ack, 0x50, flags, 65535, 0, 0) + data)


def _udp(src: End, dst: End, data: bytes) -> bytes:
    return _frame(src, dst, 17, struct.pack(">HH", 8 + len(data), 0) + data)


def _conversation(client: End, server: End, turns: Sequence[Turn]) -> list[bytes]:
    ends, seq = {True: client, False: server}, {True: 1000, False: 5000}

    def send(side: bool, flags: int, data: bytes = b"") -> bytes:
        ack = seq[not side] * bool(flags & ACK)
        packet = _tcp(ends[side], ends[not side], flags, seq[side], ack, data)
        seq[side] += len(data) + bool(flags & (SYN | FIN))
        return packet

    packets = [send(True, SYN), send(False, SYN | ACK), send(True, ACK)]
    for side, data in turns:
        packets += (send(side, PSH | ACK, data[at : at + 1400]) for at in range(0, len(data), 1400))
    return [*packets, send(True, FIN | ACK), send(False, FIN | ACK), send(True, ACK)]


class _Border:
    """Each public method gives the packets of one connection."""

    def __init__(self, seed: int) -> None:
        self._dice = random.Random(seed)

    @cached_property
    def _handshake(self) -> list[Turn]:
        raw = (DATA / "captures/zeek-tls-openjdk-25.0.2-zeek.org.pcap").read_bytes()
        turns, at = [], 24
        while at < len(raw):
            size = struct.unpack_from("<I", raw, at + 8)[0]
            # The IP packet follows a Linux cooked header.
            ip, at = raw[at + 36 : at + 16 + size], at + 16 + size
            segment = ip[(ip[0] & 15) * 4 : int.from_bytes(ip[2:4], "big")]
            turns.append((segment[2:4] == b"\x01\xbb", segment[(segment[12] >> 4) * 4 :]))
        return turns

    @cached_property
    def _paths(self) -> list[bytes]:
        listed = (DATA / "urls/list-ukgov-bis.txt").read_bytes().splitlines()
        return [path for path in listed if b" " not in path]

    def _skewed(self, size: int) -> int:
        """A few are busy, and most are seen once or twice."""
        return int(size ** self._dice.random())

    def _port(self) -> int:
        return self._dice.randrange(32768, 61000)

    def _desktop(self) -> bytes:
        return _local(1000 + self._dice.randrange(3000))

    def _ends(self, inbound: float, port: int) -> tuple[End, End]:
        if self._dice.random() < inbound:
            client = _far(100_000 + self._dice.randrange(200_000)), self._port()
            return client, (_local(self._skewed(200)), port)
        return (self._desktop(), self._port()), (_far(self._skewed(20_000)), port)

    def dns(self) -> list[bytes]:
        dice = self._dice
        asker = _local(900 + dice.randrange(2)) if dice.random() < 0.6 else self._desktop()
        server, client = (_far(30_000 + self._skewed(10_000)), 53), (asker, self._port())
        name = dice.randrange(65536)
        question = b"\x06h%05d\x07example\x03com\0\0\1\0\1" % name
        answer = question + b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4" + _far(name)
        packets = [
            _udp(client, server, struct.pack(">6H", name, 0x100, 1, 0, 0, 0) + question),
            _udp(server, client, struct.pack(">6H", name, 0x8180, 1, 1, 0, 0) + answer),
        ]
        return packets[:1] if dice.random() < 0.01 else packets

    def tls(self) -> list[bytes]:
        client, server = self._ends(0.3, 443)
        if client[0][0] == 198 and self._dice.random() < 0.02:
            return [_tcp(client, server, SYN)]
        record = b"\x17\3\3\x1f\x40" + bytes(8000)
        return _conversation(client, server, [*self._handshake, (False, record)])

    def http(self) -> list[bytes]:
        dice, turns = self._dice, []
        for _ in range(dice.choice((1, 1, 2, 5, 10))):
            status = dice.choices((200, 304, 301, 404, 401), (85, 7, 5, 2.5, 0.5))[0]
            size = 20_000 if status == 200 and dice.random() < 0.1 else 500
            body = b"<html>" + b"x" * size if status != 304 else b""
            request = b"GET %s HTTP/1.1\r\n%s\r\n" % (dice.choice(self._paths), _BROWSER)
            turns += [(True, request), (False, _REPLY % (status, len(body), body))]
        return _conversation(*self._ends(0.7, 80), turns)

    def _probe(self, source: int, port: int) -> list[bytes]:
        src = _far(400_000 + source), self._port()
        dst = _local(self._dice.randrange(4000, 65000)), port
        refusal = [_tcp(dst, src, RST | ACK, 0, 1001)] * (self._dice.random() < 0.3)
        return [_tcp(src, dst, SYN), *refusal]

    def sweeps(self) -> list[bytes]:
        """Thirty scanners that go on and on."""
        source = self._dice.randrange(30)
        return self._probe(source, 20 + source)

    def noise(self) -> list[bytes]:
        """Scanners of every size: a few send thousands of probes, and most send one."""
        source = self._skewed(30_000)
        ports = 22, 23, 80, 443, 445, 3389, 8080, 1024 + source % 9000
        return self._probe(source, ports[source % 8])

    def border(self) -> list[bytes]:
        kinds = self.dns, self.tls, self.http, self.noise
        return self._dice.choices(kinds, (35, 25, 3, 37))[0]()


def write(path: Path, mix: str, connections: int, seed: int = 1) -> Path:
    make = getattr(_Border(seed), mix)
    packets = sorted(
        (number / _CONNECTIONS_PER_SECOND + step * 0.002, packet)
        for number in range(connections)
        for step, packet in enumerate(make())
    )
    # ARP keeps Zeek's clock running until its timers have fired.
    arp = b"\xff" * 6 + bytes(6) + bytes.fromhex("08060001080006040001")
    arp += bytes(6) + _local(1) + bytes(6) + _local(2)
    packets += [(packets[-1][0] + seconds, arp) for seconds in range(1, 75)] if packets else []
    with path.open("wb") as out:
        out.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1))
        for at, packet in packets:
            stamp = divmod(round((_START + at) * 1e6), 10**6)
            out.write(struct.pack("<IIII", *stamp, len(packet), len(packet)) + packet)
    return path
