"""Follows logs for the manager: python3 -m weblogs DIRECTORY PID OPTION=PATH...

It hands over numbered batches as files in DIRECTORY, and waits while the manager has not taken
them. The last row of each says which places have changed with it. The manager saves those with
the batch's alarms, and gives them all back as the lines of DIRECTORY/places.
"""

from __future__ import annotations

import json
import os
import shutil
import signal
import sys
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator
from hashlib import sha256
from itertools import cycle
from pathlib import Path

from .files import Logs
from .follower import Follower, LoginFollower
from .places import Place
from .rows import write_batch

# A batch is one step of the manager's, so it is small.
_BATCH_LINES, _BATCH_BYTES, _WAITING_BATCHES = 200, 1 << 20, 8
_POLL_SECONDS, _STATUS_SECONDS = 0.2, 2


def restored(path: str, saved: list[str], kind: str = "") -> Logs:
    """`kind` keeps the places apart where one file has both requests and logins."""
    logs = Logs(path, {}, None)
    logs.name = name = kind + path
    for value in (json.loads(b64decode(each)) for each in saved):
        # The first store had one value for all paths, whose places named no log.
        if isinstance(value, dict):
            logs.caught_up, places = value.get(name, (None, {}))
            logs.places[""] = [Place(first, *each[:2]) for first, each in places.items()]
        elif value[:2] == [name, None]:
            logs.caught_up = value[2]
        elif value[0] == name:
            logs.places[value[1]] = [*map(Place.from_json, value[2])]
    return logs


def changes(logs: Logs) -> Iterator[tuple[str, str]]:
    """Each is the end of a key and its value. An empty value erases it."""
    for log in (None, *logs.changed):
        kept = logs.caught_up if log is None else [*map(Place.as_json, logs.places.get(log, ()))]
        key = sha256(json.dumps([logs.name, log]).encode()).hexdigest()[:16]
        yield (
            f"/{key}",
            b64encode(json.dumps([logs.name, log, kept]).encode()).decode() * bool(kept),
        )
    logs.changed = set()


def _batches(followers: list[Follower]) -> Iterator[tuple[list[str], bool]]:
    """The paths take turns. Each batch comes with whether all of them are read to their ends."""
    passes = {follower: follower.rows() for follower in followers}
    at_end: set[Follower] = set()
    for follower in cycle(followers):
        batch, size = [], 0
        for number, (row, repeats) in enumerate(passes[follower], 1):
            batch += [row] * min(repeats, 1 + _BATCH_BYTES // (len(row) + 1))
            size += len(row) * repeats
            if max(number, len(batch)) >= _BATCH_LINES or size > _BATCH_BYTES:
                at_end = set()
                break
        else:
            passes[follower] = follower.rows()
            at_end.add(follower)
        yield batch, len(at_end) == len(followers)
        if len(at_end) == len(followers):
            at_end = set()


def follow(directory: Path, manager: int, arguments: list[str]) -> None:
    def paths(option: str) -> list[str]:
        return [each.partition("=")[2] for each in arguments if each.startswith(option + "=")]

    saved = (directory / "places").read_text().split()
    followers = [Follower(restored(path, saved)) for path in paths("access_logs")]
    for path in paths("auth_logs"):
        followers.append(
            LoginFollower(restored(path, saved, "auth "), paths("login_pattern_files"))
        )
    number, reported, woke = 0, 0.0, time.process_time()
    for rows, is_idle in _batches(followers):
        if rows or abs(time.time() - reported) >= _STATUS_SECONDS:
            places = {key: value for each in followers for key, value in changes(each.logs)}
            if not any("" in each.logs.places for each in followers):
                places[""] = ""
            state = json.dumps({"places": places, "logs": [each.progress() for each in followers]})
            write_batch(directory / f"{number}.log", rows, state)
            number, reported = number + 1, time.time()
        while (directory / f"{number - _WAITING_BATCHES}.log").exists():
            os.kill(manager, 0)
            time.sleep(_POLL_SECONDS / 10)
        if is_idle:
            os.kill(manager, 0)
            # Thousands of files are looked at less often.
            time.sleep(min(max(_POLL_SECONDS, 10 * (time.process_time() - woke)), 1))
            woke = time.process_time()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        follow(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
    except ProcessLookupError:
        pass
    finally:
        shutil.rmtree(sys.argv[1], ignore_errors=True)
