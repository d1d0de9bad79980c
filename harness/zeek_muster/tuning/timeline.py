"""Requests in the order of their times, kept on disk. Logs are not quite in that order."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, groupby, islice
from pathlib import Path
from typing import Any

from ..config.findings import Place
from ..weblogs import rows
from ..weblogs.files import log_of
from ..weblogs.request import Request

_BATCH_ROWS = 2000
_TICK = 250_000


@dataclass(frozen=True)
class Server:
    """What to assume where a log does not say."""

    addresses: tuple[bytes, ...] = ()
    port: int | None = None
    host: str | None = None

    def complete(self, request: Request) -> None:
        if request.login:
            return
        if self.host and "host" not in request.headers:
            request.headers = {**request.headers, "host": self.host}
        if request.server is None and (self.addresses or self.port):
            of_its_family = (each for each in self.addresses if len(each) == len(request.client))
            request.server = next(of_its_family, None)
            request.port = request.port or self.port or 80


class Timeline:
    """Each request gets a microsecond of its own, by which an alarm leads back to its line."""

    def __init__(self, database: sqlite3.Connection, server: Server) -> None:
        self.database, self.server = database, server
        self._files: list[str] = []
        self.requests = 0
        database.execute("create table requests (time, file, line, row)")

    def _row(self, log: str, line: int, request: Request) -> tuple[object, ...]:
        self.server.complete(request)
        self.requests += 1
        after_time = rows.row(log, request).partition("\t")[2]
        return request.microseconds, len(self._files) - 1, line, after_time

    def add(self, file: str, requests: Iterable[tuple[int, Request]]) -> None:
        self._files.append(file)
        log = rows.cell(os.fsencode(log_of(file)).decode("latin-1"))
        values = (self._row(log, line, request) for line, request in requests)
        self.database.executemany("insert into requests values (?,?,?,?)", values)

    def _in_order(self, columns: str) -> Iterator[tuple[int, list[Any]]]:
        latest = 0
        query = f"select time, {columns} from requests order by time, rowid"
        for time, *cells in self.database.execute(query):
            latest = max(time, latest + 1)
            yield latest, cells

    def write_batches(self, directory: Path) -> int:
        """As the follower would, from 0.log on. Returns their number."""
        lines = (f"{time / 1e6:.6f}\t{row}" for time, (row,) in self._in_order("row"))
        for number in count():
            if not (batch := list(islice(lines, _BATCH_ROWS))):
                break
            rows.write_batch(directory / f"{number}.log", batch)
        return number

    def times(self) -> Iterator[int]:
        """Enough of the requests' times that each request has one within a tick after it."""
        ticks = groupby(self._in_order("file"), lambda each: each[0] // _TICK)
        return ((tick + 1) * _TICK for tick, _ in ticks)

    def places(self, times: Collection[int]) -> dict[int, Place]:
        found = self._in_order("file, line") if times else ()
        return {at: Place(self._files[file], line) for at, (file, line) in found if at in times}
