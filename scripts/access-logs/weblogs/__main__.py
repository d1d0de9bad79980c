"""Follows logs for the manager: python3 -m weblogs DIRECTORY PID PATH...

It hands over numbered batches as files in DIRECTORY, and waits while the manager has not taken
them. The last row of each says how far the logs are read with it. The manager saves that with
the batch's alarms, and gives it back in DIRECTORY/state.json.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import socket
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from .files import Log, Place
from .lines import TOO_LONG, read_line
from .request import NO_REQUEST, Request, UnusableLineError

# A batch is one step of the manager's, so it is small.
_BATCH_LINES, _WAITING_BATCHES = 200, 8
_POLL_SECONDS, _STATUS_SECONDS = 0.2, 2
_MAX_TARGET, _MAX_HEADER = 40000, 512

_COLUMNS = "log ts peer method target status size host referrer agent forwarded user state"
_SPECIAL = re.compile(r"[^ -\[\]-~]|^[-(]")


@dataclass
class Progress:
    """Of one path in Muster::access_logs."""

    path: str
    lines: int = 0
    bad_lines: int = 0
    # Since the last good one.
    bad_in_a_row: int = 0
    # Why the last one was bad.
    reason: str = ""
    problem: str = ""
    # The time of the last line, while there are more to read.
    behind_since: float = 0
    last_line: float = 0


def _cell(text: str) -> str:
    return _SPECIAL.sub(lambda found: f"\\x{ord(found[0]):02x}", text) or "-"


def _row(name: str, request: Request) -> str:
    headers = dict(request.headers)
    family = socket.AF_INET if len(request.client) == 4 else socket.AF_INET6
    start = name, f"{request.microseconds / 1e6:.6f}", socket.inet_ntop(family, request.client)
    texts = (headers.get(each, "")[:_MAX_HEADER] for each in ("Host", "Referer", "User-Agent"))
    forwarded = headers.get("X-Forwarded-For", "")[-_MAX_HEADER:]
    end = map(_cell, (*texts, forwarded, request.user[:_MAX_HEADER], ""))
    numbers = str(request.status), str(request.body_bytes)
    return "\t".join((*start, request.method, _cell(request.target[:_MAX_TARGET]), *numbers, *end))


def _rows(log: Log, progress: Progress) -> Iterator[str | None]:
    """One for each line, and "" for a bad one. None whenever the files have no more."""
    while True:
        for name, line, place in log.new_lines():
            progress.last_line = time.time()
            progress.lines += 1
            try:
                if line is None:
                    raise UnusableLineError(TOO_LONG)
                text = line.decode("latin-1").removeprefix("\xef\xbb\xbf").strip("\0\r\t ")
                if not text or text.startswith("#"):
                    raise UnusableLineError(NO_REQUEST)
                request = read_line(text, place.columns)
            except UnusableLineError as error:
                if str(error) != NO_REQUEST:
                    progress.bad_lines += 1
                    progress.bad_in_a_row += 1
                    progress.reason = str(error)
                yield ""
            else:
                progress.bad_in_a_row, progress.behind_since = 0, request.microseconds / 1e6
                yield _row(_cell(os.fsencode(name).decode("latin-1")), request)
        progress.behind_since, progress.problem = 0, log.problem
        yield None


def _restored(path: str, saved: dict[str, list[object]]) -> Log:
    caught_up, places = saved.get(path) or (None, {})
    assert isinstance(places, dict) and (caught_up is None or isinstance(caught_up, float))
    return Log(path, {name: Place(*each) for name, each in places.items()}, caught_up)


def _state_row(logs: list[Log], progress: list[Progress]) -> str:
    places = {
        log.path: [log.caught_up, {name: [*vars(p).values()] for name, p in log.places.items()}]
        for log in logs
    }
    state = {"places": json.dumps(places), "logs": [*map(asdict, progress)]}
    return "-\t" * _COLUMNS.count(" ") + _cell(json.dumps(state))


def follow(directory: Path, manager: int, paths: list[str]) -> None:
    saved = json.loads((directory / "state.json").read_text())
    logs = [_restored(path, saved) for path in paths]
    progress = [Progress(path, last_line=time.time()) for path in paths]
    readers = [*map(_rows, logs, progress)]
    number, reported = 0, 0.0
    while True:
        os.kill(manager, 0)
        if (directory / f"{number - _WAITING_BATCHES}.log").exists():
            time.sleep(_POLL_SECONDS / 10)
            continue
        rows = [row for each in readers for row in islice(iter(each.__next__, None), _BATCH_LINES)]
        if rows or time.time() - reported >= _STATUS_SECONDS:
            header = "#fields\t" + _COLUMNS.replace(" ", "\t")
            lines = header, *filter(None, rows), _state_row(logs, progress), ""
            (directory / "draft").write_text("\n".join(lines))
            (directory / "draft").rename(directory / f"{number}.log")
            number, reported = number + 1, time.time()
        if len(rows) < _BATCH_LINES:
            time.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        follow(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
    except ProcessLookupError:
        pass
    finally:
        shutil.rmtree(sys.argv[1], ignore_errors=True)
