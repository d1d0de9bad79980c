"""The manager's CPU for ordinary lines, and what a backlog of them does to a packet's alarm."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from zeek_muster.cluster.zeek import find_zeek, packaged
from zeek_muster.stress.experiments.rulesets import WORDS

from .measure import Figure

_LINES, _CLIENTS, _PAGES = 1_000_000, 5000, 20_000

# The lines appear once the follower runs. A timer waits for the same loop as a packet would.
_SCRIPT = f"""
redef exit_only_after_terminate = T;
redef Muster::state_dir = "state";
redef Muster::access_logs += {{ "access.log" }};

global lines = 0;
global longest = 0sec;

hook Muster::Web::request_logged(c: connection)
    {{
    if ( ++lines < {_LINES} )
        return;

    print |longest|;
    piped_exec(fmt("cat /proc/%d/stat /proc/$(pgrep -P %d -f weblogs | head -1)/stat >cpu",
        getpid(), getpid()), "");
    terminate();
    }}

event beat(due: time)
    {{
    longest = max_interval(longest, current_time() - due);
    schedule 50msec {{ beat(current_time() + 50msec) }};
    }}

event begin() {{ rename("ready.log", "access.log"); event beat(current_time()); }}
event zeek_init() {{ schedule 3sec {{ begin() }}; }}
"""


def ordinary_line(number: int, stamp: str) -> str:
    client, page = number // 20 % _CLIENTS, number * 7919 % _PAGES
    target, status = f"/{WORDS[page % len(WORDS)]}/{page}.html", 404 if number % 100 == 0 else 200
    return (
        f'198.18.{client >> 8}.{client & 255} - - [{stamp}] "GET {target} HTTP/2.0" {status} 5120'
        ' "https://www.example.com/" "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Firefox/140.0"\n'
    )


def run(scratch: Path) -> Iterator[Figure]:
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime())
    with (scratch / "ready.log").open("w") as stream:
        stream.writelines(ordinary_line(number, stamp) for number in range(_LINES))
    (scratch / "case.zeek").write_text(_SCRIPT)
    command = [str(find_zeek().binary), str(packaged("scripts")), "case.zeek"]
    longest = float(subprocess.check_output(command, cwd=scratch, timeout=1200))
    rows = (line.split() for line in (scratch / "cpu").read_text().splitlines())
    seconds = sum(int(row[13]) + int(row[14]) for row in rows) / 100
    yield Figure("lines per CPU-second, Zeek and its follower", _LINES / seconds, at_least=10_000)
    yield Figure("longest delay in s, during a backlog of a million", longest, at_most=2)
