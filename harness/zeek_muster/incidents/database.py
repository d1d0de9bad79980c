"""A temporary DuckDB database that log files are loaded into."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import duckdb
import numpy as np

from ..background import run_in_background
from ..errors import InputError
from ..zeek_logs import Header
from .batches import Batch, batches
from .files import MAX_ROW_BYTES, LogFile, read_rows

Row = dict[str, Any]
Progress = Callable[[str, int, int], None]

_THREADS = min(4, os.cpu_count() or 1)
# Past this DuckDB moves tables to disk. Python and the readers need some more.
_MEMORY = "600MiB"
_BATCHES_AT_ONCE = 2

_FILE = "($numbers::integer[])[file_index::integer + 1] as file"

# A row without these is counted as unreadable.
_REQUIRED = {
    "muster_alarm": ("ts", "id", "note", "src"),
    "muster_incident": ("ts", "id", "note", "src", "first", "last"),
    "muster_ledger": ("run", "raised", "delivered", "pending", "folded", "shed"),
    "muster_block": ("ts", "action"),
    "notice": ("ts", "note"),
    "muster_operator": ("ts", "action", "target"),
    "muster_exemption": ("line",),
    "conn": ("ts", "id.orig_h", "id.resp_h"),
}

_GROUP_ALARMS = """
    insert into alarm_groups
    select file, incident, note, src, min(ts), max(ts),
        list((hash(id), ts, severity_rank(severity)::utinyint, is_success(status)))
    from rows group by all"""


_DELETE_REPEATS = """delete from muster_alarm
    where rowid not in (select min(rowid) from muster_alarm group by hash(id), ts)"""


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def _from_json(columns: dict[str, str]) -> str:
    types = {name: kind.replace("TIMESTAMP", "VARCHAR") for name, kind in columns.items()}
    cells = (
        f'from_text("{name}") as "{name}"' if kind == "TIMESTAMP" else f'"{name}"'
        for name, kind in columns.items()
    )
    return f"""select {_FILE}, {", ".join(cells)} from read_ndjson($paths, columns = {types},
        ignore_errors = true, maximum_object_size = {2 * MAX_ROW_BYTES})"""


def _from_tsv(columns: dict[str, str], header: Header) -> str:
    def cell(name: str, kind: str) -> str:
        if name not in header.fields:
            return f"null::{kind}"
        field = f"c{header.fields.index(name)}"
        if kind == "TIMESTAMP":
            return f"from_number({field})"
        if kind == "VARCHAR[]":
            items = f"string_split({field}, {_literal(header.set_separator)})"
            return f"if({field} = {_literal(header.empty_field)}, [], {items})"
        return field

    read_as = {"TIMESTAMP": "DOUBLE", "VARCHAR[]": "VARCHAR"}
    kinds = (columns.get(name, "VARCHAR") for name in header.fields)
    types = {f"c{index}": read_as.get(kind, kind) for index, kind in enumerate(kinds)}
    cells = (f'{cell(name, kind)} as "{name}"' for name, kind in columns.items())
    return f"""select {_FILE}, {", ".join(cells)} from read_csv($paths, columns = {types},
        delim = {_literal(header.separator)}, nullstr = {_literal(header.unset_field)},
        quote = '', escape = '', new_line = '\\n', header = false, auto_detect = false,
        ignore_errors = true, max_line_size = {MAX_ROW_BYTES}, buffer_size = {4 * MAX_ROW_BYTES})"""


class Database:
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, files: Sequence[LogFile], scratch: Path
    ) -> None:
        self._connection = connection
        self._scratch = scratch
        self._warnings: set[tuple[int, str]] = set()
        self.files = files
        # If set, only rows with this text are read.
        self.needle = b""
        self._loaded: set[str] = set()
        self.run_script("schema.sql")
        self._columns = {
            log: {row["column_name"]: row["column_type"] for row in self.rows(f"describe {log}")}
            for log in _REQUIRED
        }

    @property
    def warnings(self) -> list[str]:
        return [f"{self.files[number].path}: {text}" for number, text in sorted(self._warnings)]

    def run_script(self, name: str) -> None:
        self.run(Path(__file__).with_name(name).read_text())

    def run(self, sql: str, **values: object) -> None:
        self._connection.execute(sql, values)

    def rows(self, sql: str, **values: object) -> Iterator[Row]:
        """The query runs when the first row is asked for."""
        with self._connection.cursor() as cursor:
            names = [column[0] for column in cursor.execute(sql, values).description]
            while rows := cursor.fetchmany(2048):
                yield from (dict(zip(names, row)) for row in rows)

    def row(self, sql: str, **values: object) -> Row:
        """Empty if there is none."""
        return next(self.rows(sql, **values), {})

    def _warn(self, number: int, text: str) -> None:
        self._warnings.add((number, text))

    def _insert(self, log: str, batch: Batch, insert: str) -> None:
        columns = {name: kind for name, kind in self._columns[log].items() if name != "file"}
        source = _from_tsv(columns, batch.header) if batch.header.fields else _from_json(columns)
        complete = " and ".join(f'"{name}" is not null' for name in _REQUIRED[log])
        with self._connection.cursor() as cursor:
            cursor.execute(
                f"with rows as (from ({source}) where {complete}) {insert}",
                {"paths": [*map(str, batch.parts.values())], "numbers": [*batch.parts]},
            )
        shutil.rmtree(batch.directory)

    def _load(self, log: str, numbers: list[int], insert: str, progress: Progress) -> Counter[int]:
        """Runs `insert` on the `rows` of these files. Returns how many each should have had."""
        lines: Counter[int] = Counter()

        def runs() -> Iterator[tuple[int, Header, bytes]]:
            for done, number in enumerate(numbers):
                progress(log, done, len(numbers))
                warn = partial(self._warn, number)
                for header, rows in read_rows(self.files[number].path, warn, self.needle):
                    # Several times as fast as bytes.count.
                    lines[number] += int(
                        np.count_nonzero(np.frombuffer(rows, np.uint8) == ord("\n"))
                    )
                    yield number, header, rows

        # Batches are parsed while the next is unpacked.
        inserts = (partial(self._insert, log, b, insert) for b in batches(runs(), self._scratch))
        run_in_background(inserts, threads=_BATCHES_AT_ONCE, in_flight=_BATCHES_AT_ONCE)
        return lines

    def load(self, log: str, progress: Progress) -> None:
        """Alarms go to alarm_groups, and other rows to the table named after their log."""
        if log in self._loaded:
            return
        self._loaded.add(log)
        insert, total = f"insert into {log} from rows", f"count(*) as n from {log}"
        if log == "muster_alarm":
            insert, total = _GROUP_ALARMS, "sum(len(alarms)) as n from alarm_groups"
        numbers = [number for number, file in enumerate(self.files) if file.log == log]
        lines = self._load(log, numbers, insert, progress)
        lines -= Counter({r["file"]: r["n"] for r in self.rows(f"select file, {total} group by 1")})
        for number, count in lines.items():
            self._warn(number, f"skipped lines that are not whole rows of {log}.log: {count:,}")

    def load_alarms_with_needle(self, progress: Progress) -> None:
        """Fills muster_alarm with whole rows, whatever their incidents."""
        numbers = [number for number, file in enumerate(self.files) if file.log == "muster_alarm"]
        self._load("muster_alarm", numbers, "insert into muster_alarm from rows", progress)
        self.run(_DELETE_REPEATS)

    def load_whole_alarms(self, progress: Progress) -> None:
        """Fills muster_alarm with the selected incidents' whole rows."""
        self.run(
            """create table wanted as select file, unnest(alarms, recursive := true)
               from alarm_groups where incident in (select id from selected)"""
        )
        # Each alarm is taken from one file, and repeats within a file are deleted afterwards.
        self.run(
            "create table firsts as select key, ts, min(file) as file from wanted group by all"
        )
        insert = """insert into muster_alarm select rows.* from rows semi join firsts
            on (firsts.key, firsts.ts, firsts.file) = (hash(rows.id), rows.ts, rows.file)"""
        numbers = [row["file"] for row in self.rows("select distinct file from firsts")]
        self._load("muster_alarm", numbers, insert, progress)
        self.run(_DELETE_REPEATS)


@contextmanager
def open_database(files: Sequence[LogFile]) -> Iterator[Database]:
    with TemporaryDirectory(prefix="muster-") as scratch:
        settings: dict[str, Any] = {
            "threads": _THREADS,
            "memory_limit": _MEMORY,
            "temp_directory": scratch,
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
        }
        try:
            with duckdb.connect(config=settings) as connection:
                connection.execute("set enable_progress_bar = false")
                yield Database(connection, files, Path(scratch))
        except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
            raise InputError(
                f"{gettempdir()}: no room for these logs ({str(error).splitlines()[0]}); "
                "name fewer days, or set TMPDIR to a larger disk"
            ) from error
        except RuntimeError as error:
            # This is how DuckDB reports Ctrl-C.
            if isinstance(error.__cause__, KeyboardInterrupt):
                raise KeyboardInterrupt from error
            raise
