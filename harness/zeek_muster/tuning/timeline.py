"""Requests in the order of their times, kept on disk. Logs are not quite in that order."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from ..config.findings import Place
from ..errors import InputError
from ..weblogs.request import Request
from .exchange import Exchange, Server, exchange_of


class Timeline:
    """Each request gets a microsecond of its own, by which an alarm leads back to its line."""

    def __init__(self, scratch: Path, server: Server) -> None:
        self._scratch, self._server = scratch, server
        self._files: list[str] = []
        self.requests = 0
        self.ports: set[int] = set()
        # Those that no log named. A site's own access log is about a local server.
        self.assumed_servers: set[bytes] = set()
        self._database = sqlite3.connect(scratch / "requests.sqlite")
        self._database.executescript("""
            pragma journal_mode = off;
            pragma synchronous = off;
            create table requests (time, file, line, client, server, port, message, reply);
            create index by_time on requests (time);
        """)

    def close(self) -> None:
        self._database.close()

    def _row(self, line: int, request: Request) -> tuple[object, ...]:
        exchange = exchange_of(request, self._server)
        self.requests += 1
        self.ports.add(exchange.port)
        if request.server is None:
            self.assumed_servers.add(exchange.server)
        return request.microseconds, len(self._files) - 1, line, *exchange

    def add(self, file: str, requests: Iterable[tuple[int, Request]]) -> None:
        self._files.append(file)
        rows = (self._row(line, request) for line, request in requests)
        try:
            with self._database:
                self._database.executemany("insert into requests values (?,?,?,?,?,?,?,?)", rows)
        except sqlite3.OperationalError as error:
            raise InputError(
                f"{self._scratch.parent}: {error}; set TMPDIR to a larger disk"
            ) from None

    def _in_order(self, columns: str) -> Iterator[tuple[int, list[Any]]]:
        latest = 0
        query = f"select time, {columns} from requests order by time, rowid"
        for time, *cells in self._database.execute(query):
            latest = max(time, latest + 1)
            yield latest, cells

    def exchanges(self) -> Iterator[tuple[int, Exchange]]:
        """With their microseconds."""
        for time, cells in self._in_order(", ".join(Exchange._fields)):
            yield time, Exchange(*cells)

    def places(self, times: Collection[int]) -> dict[int, Place]:
        rows = self._in_order("file, line") if times else ()
        return {at: Place(self._files[file], line) for at, (file, line) in rows if at in times}
