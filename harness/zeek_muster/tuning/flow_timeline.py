"""Connections in the order of their starts, kept on disk. Zeek logs each when it ends."""

from __future__ import annotations

import heapq
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from ipaddress import IPv4Network, IPv6Network, collapse_addresses
from itertools import count

from ..capture.packet import Packet
from ..networks import Network
from .flow import Flow
from .flow_packets import timed_frames

_COLUMNS = [field.name for field in fields(Flow)]
_INSERT = f"insert into flows values ({','.join('?' * len(_COLUMNS))})"
_MOST_MARKED = 1 << 17

# Zeek's clock moves only with packets, and a live link always has some. So a silence gets frames
# that belong to no connection, at these microseconds into it, until every delay has run out.
_BEATS = [seconds * 10**6 for seconds in (*range(1, 15), *range(15, 90, 5), *range(90, 1200, 30))]
_IDLE_FRAME = bytes.fromhex("0180c200000e 020000000001 88cc") + bytes(46)


class FlowTimeline:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.connections = 0
        self._marked: set[bytes] = set()
        database.execute(f"create table flows ({', '.join(_COLUMNS)})")

    def add(self, flow: Flow) -> None:
        self._database.execute(_INSERT, tuple(vars(flow).values()))
        self.connections += 1
        for address, is_local in ((flow.orig, flow.orig_is_local), (flow.resp, flow.resp_is_local)):
            if is_local and len(self._marked) <= _MOST_MARKED:
                self._marked.add(address)

    def marked_local(self) -> list[Network]:
        """The addresses that the logs call local, or none if they are too many to list."""
        marked = self._marked if len(self._marked) <= _MOST_MARKED else set()
        return [
            *collapse_addresses(IPv4Network(each) for each in marked if len(each) == 4),
            *collapse_addresses(IPv6Network(each) for each in marked if len(each) == 16),
        ]

    def _frames(self, progress: Callable[[int], None]) -> Iterator[tuple[int, int, bytes]]:
        """Only the packets of connections that are open at one time are in memory."""
        waiting: list[tuple[int, int, bytes]] = []
        order = count()
        rows = self._database.execute("select * from flows order by microseconds, rowid")
        for number, row in enumerate(rows):
            if number % 256 == 0:
                progress(number)
            flow = Flow(*row)
            while waiting and waiting[0][0] <= flow.microseconds:
                yield heapq.heappop(waiting)
            for time, frame in timed_frames(flow, number):
                heapq.heappush(waiting, (time, next(order), frame))
        yield from sorted(waiting)

    def packets(
        self, progress: Callable[[int], None] = lambda _: None, times: Iterable[int] = ()
    ) -> Iterator[Packet]:
        """`progress` gets the connections begun. The clock is also moved to each of `times`."""
        latest = 0
        beats = ((time, -1, _IDLE_FRAME) for time in times)
        for time, _, frame in heapq.merge(self._frames(progress), beats):
            if latest:
                yield from _idle(latest, time - latest)
            latest = time
            yield Packet(time * 1000, frame)
        if latest:
            yield from _idle(latest, _BEATS[-1] + 1)


def _idle(start: int, length: int) -> Iterator[Packet]:
    for beat in _BEATS:
        if beat >= length:
            return
        yield Packet((start + beat) * 1000, _IDLE_FRAME)
