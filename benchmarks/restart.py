"""How long a Zeek takes to come back with 100,000 open incidents, and the size of their store."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from zeek_muster.cluster.zeek import find_zeek, packaged

from .measure import Figure

_INCIDENTS, _ROUNDS = 100_000, 6

# Every incident changes in each round, so that the store holds outdated entries too.
_SCRIPT = f"""
redef Muster::state_dir = "state";
redef exit_only_after_terminate = T;
redef enum Notice::Type += {{ Test }};
const rounds = 0 &redef;
global raised = 0;

event work()
    {{
    if ( raised == 0 )
        print fmt("%.3f %d", current_time(), |Muster::Incidents::open_incidents([::]/0)|);

    local stop = min_count(raised + 2000, rounds * {_INCIDENTS});

    while ( raised < stop )
        Muster::raise(Muster::Alarm($note=Test, $dst=192.0.2.80, $p=80/tcp,
            $src=count_to_v4_addr(0xc6120000 + ++raised % {_INCIDENTS})));

    Muster::State::commit();

    if ( raised < rounds * {_INCIDENTS} )
        schedule 0sec {{ work() }};
    else
        terminate();
    }}

event zeek_init() {{ schedule 0sec {{ work() }}; }}
"""


def run(scratch: Path) -> Iterator[Figure]:
    (scratch / "work.zeek").write_text(_SCRIPT)
    command = [str(find_zeek().binary), str(packaged("scripts")), "work.zeek"]
    seconds, sizes = [], []
    for number in range(_ROUNDS):
        began = time.time()
        printed = subprocess.check_output(
            [*command, "rounds=1"], cwd=scratch, text=True, stderr=subprocess.DEVNULL
        )
        back_at, restored = printed.split()
        if int(restored) != (_INCIDENTS if number else 0):
            raise RuntimeError(f"run {number + 1} restored {restored} incidents")
        seconds.append(float(back_at) - began)
        sizes.append(sum(path.stat().st_size for path in (scratch / "state").iterdir()) / 2**20)
    what = f"{_INCIDENTS:,} open incidents"
    yield Figure(
        f"seconds to restart with {what}, slowest of {_ROUNDS - 1}", max(seconds), at_most=10
    )
    for number, size in enumerate(sizes, 1):
        yield Figure(f"MiB of their store after run {number}", size)
