"""Prints whether Zeek may open the store: check_store.py PATH FORMAT SECONDS_TO_WAIT

A damaged store is moved aside. This runs on a bare sensor, so it uses the standard library alone.
"""

import json
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path


def state_of(store: Path, known_format: int, wait: float) -> str:
    store.parent.mkdir(parents=True, exist_ok=True)
    for path in (Path(f"{store}.lock"), store):
        # It tells who has attacked what, which is no business of the host's other users.
        path.touch(0o600) if not path.exists() else path.chmod(0o600)
        with closing(sqlite3.connect(path, wait, isolation_level=None)) as database:
            database.executescript("begin immediate; rollback")
    with closing(sqlite3.connect(store, wait)) as database:
        if database.execute("pragma quick_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError
        has_commits = database.execute("pragma table_info(commits)").fetchone()
        query = "select cast(value_str as blob) from commits order by key_str"
        for (value,) in database.execute(query) if has_commits else ():
            commit = json.loads(value.partition(b";")[2].decode("latin-1"))
            if commit.get("head", {}).get("format", 0) > known_format:
                return "newer"
    return "sound"


def check(store: Path, known_format: int, wait: float) -> str:
    try:
        return state_of(store, known_format, wait)
    except (OSError, sqlite3.OperationalError) as error:
        return "locked" if str(error).endswith("is locked") else "unwritable"
    except (sqlite3.DatabaseError, ValueError, AttributeError):
        aside = time.strftime(f"{store.name}.damaged-%Y-%m-%d-%H-%M-%S")
        for path in filter(Path.exists, (Path(f"{store}{end}") for end in ("-wal", "-shm", ""))):
            path.rename(path.with_name(path.name.replace(store.name, aside)))
        state_of(store, known_format, wait)
        return "damaged"


if __name__ == "__main__":
    print(check(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
