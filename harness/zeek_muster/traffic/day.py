"""A day at the border of a /16, in which it is known who scans. The same seed gives the same bytes.

Remote addresses are drawn from the whole Internet, as unrelated sources are. So write this traffic
to a file, and never to a network.
"""

from __future__ import annotations

import heapq
import random
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from ipaddress import IPv4Network
from itertools import accumulate, count, cycle
from socket import inet_aton, inet_ntoa
from typing import BinaryIO, NamedTuple, TypeVar

from ..capture.build import ACK, FIN, RST, SYN
from ..capture.packet import NANOSECONDS, Packet, write_pcap
from .synth import EPOCH, Trace, http_reply, http_request

_Item = TypeVar("_Item")

LOCAL_NET = IPv4Network("198.18.0.0/16")
BACKGROUND_SOURCES, HOURLY_SCANNERS = 150_000, 100

_HOUR, _DAY = 3600, 86400
_SLICE = 10
_CAPTURE_LOSS = 0.01
_OUTAGE = range(15 * _HOUR, 15 * _HOUR + 300)
# A small day is as busy as a full one around the outage, or too little would fail in it.
_FULL_RATE = range(_OUTAGE.start - 600, _OUTAGE.stop + 300)
_FLOOD_START, _FLOOD_RATE = 12 * _HOUR, 5000

# Four sources in five send 1 to 3 probes, and one in forty sends 20 or more.
_PROBES_TAIL, _MOST_PROBES = 1.25, 5000
_POPULAR_PORTS = (23, 22, 80, 445, 3389, 443, 8080, 1433, 5555, 8728, 3306, 81, 5900, 6379, 8443)
_POPULARITY = list(accumulate(1 / rank for rank in range(1, len(_POPULAR_PORTS) + 1)))
_POPULAR_UDP_PORTS = (5060, 53, 123, 1900, 161)
# No first byte of which Zeek takes any part for private.
_PUBLIC_BYTES = sorted(set(range(1, 224)) - {10, 100, 127, 169, 172, 192, 198, 203})

_RESOLVER, _NAT, _DHCP_SERVER = "198.18.0.53", "198.18.0.2", "198.18.0.67"
_SERVERS = [f"198.18.{1 + number % 8}.{10 + number // 8}" for number in range(200)]
_SERVICES = [(host, (443, 80, 443, 993)[number % 4]) for number, host in enumerate(_SERVERS)]
_DESKTOPS = [f"198.18.{64 + number // 250}.{2 + number % 250}" for number in range(2000)]
_OPEN, _REFUSING = frozenset(_SERVICES), frozenset(_SERVERS)

_TLS_RECORD = b"\x17\x03\x03\x00\x20" + bytes(32)
_STUN = bytes.fromhex("0001 0000 2112a442") + bytes(12)


@dataclass(frozen=True)
class Score:
    """The sources that alarmed, by what they were."""

    found: frozenset[str]
    noise: frozenset[str]
    # Innocent hosts, and the addresses that a flood forged.
    accused: frozenset[str]
    # No source has anything to do with another, so each of these is wrong.
    campaigns: int


@dataclass(frozen=True)
class Day:
    # The hourly scanners, each with its kind: "sweep", "ports" or "mixed".
    planted: dict[str, str]
    # The background sources, each with its probes. To report one is neither asked for nor wrong.
    noise: dict[str, int]
    # Each with its role.
    innocent: dict[str, str]

    def score(self, alarms: Iterable[Mapping[str, str]]) -> Score:
        """Of the rows of muster_alarm.log."""
        rows = [(row["src"], row["note"] == "Muster::Distributed_Scan") for row in alarms]
        sources = frozenset(source for source, is_campaign in rows if not is_campaign)
        found, noise = sources.intersection(self.planted), sources.intersection(self.noise)
        return Score(found, noise, sources - found - noise, sum(each for _, each in rows))


class _Probe(NamedTuple):
    at: float
    source: str
    target: str
    port: int
    protocol: str = "tcp"


def _public_address(dice: random.Random) -> str:
    return inet_ntoa(bytes((dice.choice(_PUBLIC_BYTES),)) + dice.randbytes(3))


def _local_address(dice: random.Random) -> str:
    return f"198.18.{dice.getrandbits(8)}.{dice.randrange(1, 255)}"


def _probed_port(dice: random.Random) -> int:
    if dice.random() < 0.25:
        return dice.randrange(1, 65536)
    return dice.choices(_POPULAR_PORTS, cum_weights=_POPULARITY)[0]


def _dns(number: int, is_reply: bool) -> bytes:
    header = struct.pack("!6H", number, 0x8400 * is_reply, 1, is_reply, 0, 0)
    question = b"\x05%05d\x07example\x03com\0\0\1\0\1" % number
    return header + question + bytes.fromhex("c00c 0001 0001 0000012c 0004 c0000201") * is_reply


def _dhcp(number: int, address: str, is_reply: bool) -> bytes:
    offered = inet_aton(address) if is_reply else bytes(4)
    header = struct.pack("!4BI8x4s8x2xI", 1 + is_reply, 1, 6, 0, number, offered, number)
    return header.ljust(236, b"\0") + b"\x63\x82\x53\x63\x35\1%c\xff" % (5 if is_reply else 3)


class _Cast:
    """Gives out remote addresses, none of them twice."""

    def __init__(self, dice: random.Random) -> None:
        self._dice = dice
        self.taken: set[str] = set()

    def draw(self, number: int) -> list[str]:
        drawn: list[str] = []
        while len(drawn) < number:
            if (address := _public_address(self._dice)) not in self.taken:
                self.taken.add(address)
                drawn.append(address)
        return drawn


class _Innocents:
    """The site's ordinary life. During the outage, nothing is answered in either direction."""

    def __init__(self, dice: random.Random, cast: _Cast) -> None:
        self._dice, self._checks, self._leases = dice, cycle(_SERVICES[:60]), count()
        self._visitors, self._sites = cast.draw(20_000), cast.draw(10_000)
        self._name_servers, self._stun_servers = cast.draw(5000), cast.draw(5)
        (self._monitor,) = cast.draw(1)
        roles = {
            "visitor": self._visitors,
            "remote server": self._sites,
            "name server": self._name_servers,
            "STUN server": self._stun_servers,
            "monitor": [self._monitor],
            "server": _SERVERS,
            "desktop": _DESKTOPS,
            "resolver": [_RESOLVER],
            "NAT": [_NAT],
            "DHCP server": [_DHCP_SERVER],
        }
        self.roles = {host: role for role, hosts in roles.items() for host in hosts}
        # Each with its times in a full day.
        self.activities: dict[Callable[[Trace, float], None], int] = {
            self._visit: 140_000,
            self._browse: 120_000,
            self._browse_through_nat: 100_000,
            self._resolve: 140_000,
            self._ask_stun: 20_000,
            self._check: 25_000,
        }

    def _popular(self, items: list[_Item]) -> _Item:
        return items[int(len(items) * self._dice.random() ** 3)]

    def _client_port(self, client: str) -> int:
        return self._dice.randrange(1024 if client in (_NAT, _RESOLVER) else 32768, 61000)

    def _connect(self, trace: Trace, at: float, client: str, server: str, port: int) -> None:
        """One attempt in a hundred meets silence, and one server in fifty repeats its FIN late."""
        client_port, luck = self._client_port(client), self._dice.random()
        if luck < 0.01 or int(at) in _OUTAGE:
            syn = Trace()
            syn.connection(at, client, server, port, client_port).client(SYN)
            (first,) = syn.packets()
            trace.extend(
                first._replace(time_ns=first.time_ns + delay * NANOSECONDS) for delay in (0, 1, 3)
            )
            return
        connection = trace.connection(at, client, server, port, client_port).open(0.02)
        if port == 80:
            connection.request(http_request(b"/page%d.html" % self._dice.getrandbits(16)))
            connection.reply(http_reply(200, b"Hello."))
        else:
            connection.request(_TLS_RECORD).reply(_TLS_RECORD)
        connection.close()
        if luck > 0.98:
            connection.wait(self._dice.uniform(10, 70)).server(FIN | ACK)

    def _ask(
        self, trace: Trace, at: float, ends: tuple[str, str], port: int, ask: bytes, reply: bytes
    ) -> None:
        ports = self._client_port(ends[0]), port
        trace.datagram(at, *ends, ports, ask)
        if reply and int(at) not in _OUTAGE:
            trace.datagram(at + 0.03, ends[1], ends[0], (port, ports[0]), reply)

    def _visit(self, trace: Trace, at: float) -> None:
        """Some try QUIC first, which no server here speaks."""
        visitor, (server, port) = self._popular(self._visitors), self._popular(_SERVICES)
        if port == 443 and self._dice.random() < 0.05:
            self._ask(trace, at, (visitor, server), 443, bytes(40), b"")
        self._connect(trace, at + 0.3, visitor, server, port)

    def _browse(self, trace: Trace, at: float, client: str | None = None) -> None:
        client, port = client or self._popular(_DESKTOPS), 80 if self._dice.random() < 0.1 else 443
        self._connect(trace, at, client, self._popular(self._sites), port)

    def _browse_through_nat(self, trace: Trace, at: float) -> None:
        self._browse(trace, at, _NAT)

    def _resolve(self, trace: Trace, at: float) -> None:
        """With no answer it asks another server, up to three."""
        number = self._dice.getrandbits(16)
        for attempt in range(3):
            is_lame, server = self._dice.random() < 0.02, self._popular(self._name_servers)
            reply = b"" if is_lame else _dns(number, True)
            self._ask(trace, at + attempt, (_RESOLVER, server), 53, _dns(number, False), reply)
            if not is_lame and int(at + attempt) not in _OUTAGE:
                return

    def _ask_stun(self, trace: Trace, at: float) -> None:
        server = self._dice.choice(self._stun_servers)
        self._ask(trace, at, (_NAT, server), 3478, _STUN, b"\1" + _STUN[1:])

    def _check(self, trace: Trace, at: float) -> None:
        self._connect(trace, at, self._monitor, *next(self._checks))

    def lease(self, trace: Trace, at: float) -> None:
        """A broadcast that is answered by unicast, so the answer seems to open a connection."""
        number = next(self._leases)
        host = _DESKTOPS[number % len(_DESKTOPS)]
        trace.datagram(at, "0.0.0.0", "255.255.255.255", (68, 67), _dhcp(number, host, False))
        trace.datagram(at + 0.01, _DHCP_SERVER, host, (67, 68), _dhcp(number, host, True))


def _background_source(
    dice: random.Random, source: str, probes: int, at: float
) -> Iterator[_Probe]:
    """Most sweep one port. Their pace is anything from ten probes a second to one in two hours."""
    kind, port, host = dice.random(), _probed_port(dice), dice.choice(_SERVERS)
    gap = min(0.1 * 72_000 ** dice.random(), (_DAY - at) / probes)
    protocol = "udp" if kind > 0.92 else "icmp" if kind > 0.89 else "tcp"
    if protocol == "udp":
        port = dice.choice(_POPULAR_UDP_PORTS)
    for _ in range(probes):
        target = host if kind < 0.03 else _local_address(dice)
        yield _Probe(at, source, target, _probed_port(dice) if kind < 0.2 else port, protocol)
        at += gap * dice.uniform(0.5, 1)


def _hourly_scanner(dice: random.Random, source: str, kind: str) -> Iterator[_Probe]:
    at, port, host = dice.uniform(0, _HOUR - 600), _probed_port(dice), dice.choice(_SERVERS)
    for hour, other_port in enumerate(dice.sample(range(1, 10_000), _DAY // _HOUR)):
        target = host if kind == "ports" else _local_address(dice)
        yield _Probe(at + hour * _HOUR, source, target, port if kind == "sweep" else other_port)


def _probes(dice: random.Random, day: Day) -> Iterator[_Probe]:
    """In the order of their times. A background source takes memory only while it is active."""
    active: list[tuple[_Probe, Iterator[_Probe]]] = []

    def advance(source: Iterator[_Probe]) -> None:
        if probe := next(source, None):
            heapq.heappush(active, (probe, source))

    def until(end: float) -> Iterator[_Probe]:
        while active and active[0][0].at < end:
            probe, source = heapq.heappop(active)
            yield probe
            advance(source)

    for address, kind in day.planted.items():
        advance(_hourly_scanner(dice, address, kind))
    starts = sorted(dice.uniform(0, _DAY) for _ in day.noise)
    for start, (address, probes) in zip(starts, day.noise.items()):
        yield from until(start)
        advance(_background_source(dice, address, probes, start))
    yield from until(_DAY)


def _add_probe(trace: Trace, dice: random.Random, probe: _Probe) -> None:
    """Servers answer for their closed ports. Other hosts and unused addresses are silent."""
    at, source, target, port, protocol = probe
    answers = target in _REFUSING and int(at) not in _OUTAGE
    client_port = dice.randrange(1024, 65536)
    if protocol == "icmp":
        trace.ping(at, source, target, answers)
    elif protocol == "udp":
        trace.datagram(at, source, target, (client_port, port), _dns(client_port, False))
    else:
        connection = trace.connection(at, source, target, port, client_port).client(SYN)
        if answers and (target, port) in _OPEN:
            connection.server(SYN | ACK).client(RST)
        elif answers:
            connection.server(RST | ACK)


def _traffic(
    dice: random.Random, day: Day, innocents: _Innocents, scale: float
) -> Iterator[Packet]:
    """One slice of time is in memory, with what the connections before it have yet to send."""
    probes = _probes(dice, day)
    probe = next(probes, None)
    later: list[Packet] = []
    for start in range(0, _DAY, _SLICE):
        trace, end = Trace(), start + _SLICE
        trace.extend(later)
        while probe and probe.at < end:
            _add_probe(trace, dice, probe)
            probe = next(probes, None)
        share = (max(scale, 1) if start in _FULL_RATE else scale) * _SLICE / _DAY
        for activity, daily in innocents.activities.items():
            for _ in range(int(daily * share + dice.random())):
                activity(trace, dice.uniform(start, end))
        if start % 60 == 0:
            innocents.lease(trace, dice.uniform(start, end))
        packets, limit = trace.packets(), (EPOCH + end) * NANOSECONDS
        later = [packet for packet in packets if packet.time_ns >= limit]
        yield from (p for p in packets if p.time_ns < limit and dice.random() >= _CAPTURE_LOSS)
    yield from later


def _flood(dice: random.Random, syns: int, taken: set[str]) -> Iterator[Packet]:
    """Each from an address of its own, to any local one."""
    for first in range(0, syns, _FLOOD_RATE):
        trace = Trace()
        for number in range(first, min(syns, first + _FLOOD_RATE)):
            while (source := _public_address(dice)) in taken:
                pass
            at, client_port = _FLOOD_START + number / _FLOOD_RATE, dice.randrange(1024, 65536)
            trace.connection(at, source, _local_address(dice), 80, client_port).client(SYN)
        yield from trace.packets()


def write_day(
    stream: BinaryIO,
    seed: int = 1,
    scale: float = 1,
    forged_syns: int = 0,
    planted: Iterable[Packet] = (),
) -> Day:
    """Writes a pcap of about 1.2 million connections, times `scale`.

    The hourly scanners are as many at any scale. The forged SYNs come at noon, 5,000 a second, and
    leave the other packets as they are.
    """
    dice = random.Random(seed)
    cast = _Cast(dice)
    innocents = _Innocents(dice, cast)
    kinds = cycle(("sweep", "ports", "sweep", "mixed", "sweep"))
    noise = {
        source: min(int(dice.paretovariate(_PROBES_TAIL)), _MOST_PROBES)
        for source in cast.draw(round(BACKGROUND_SOURCES * scale))
    }
    day = Day(dict(zip(cast.draw(HOURLY_SCANNERS), kinds)), noise, innocents.roles)
    packets: Iterable[Packet] = _traffic(dice, day, innocents, scale)
    if forged_syns:
        flood = _flood(random.Random(f"flood {seed}"), forged_syns, cast.taken)
        packets = heapq.merge(packets, flood, key=lambda packet: packet.time_ns)
    write_pcap(stream, heapq.merge(packets, planted, key=lambda packet: packet.time_ns))
    return day
