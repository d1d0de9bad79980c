"""The longest single step of a Zeek whose tables are at their caps.

A case is a script for a Zeek with no packets, whose clock is the wall's. It calls
`Stalls::phase` in `zeek_init` for each thing to measure. Start-up and shutdown do not count.
"""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from pathlib import Path

from zeek_muster.cluster.zeek import find_zeek, packaged

from .measure import Figure

_GOAL_MS = 100

_METER = """
module Stalls;

export {
    ## Calls *work* with 0, 1, 2 ... *times* - 1, a few calls to a step, and waits until *is_over*.
    global phase: function(what: string, times: count, work: function(n: count),
        is_over: function(): bool);

    global at_once: function(): bool;
}

type Phase: record {
    what: string;
    times: count;
    work: function(n: count);
    is_over: function(): bool;
    done: count &default=0;
    longest: interval &default=0sec;
    over_since: time &optional;
};

global phases: vector of Phase;

function phase(what: string, times: count, work: function(n: count), is_over: function(): bool)
    { phases += Phase($what=what, $times=times, $work=work, $is_over=is_over); }

function at_once(): bool { return T; }

function cpu(): interval
    {
    local stats = get_proc_stats();
    return stats$user_time + stats$system_time;
    }

# The wall clock counts other processes too, and the CPU time other threads. So the less is nearer.
event Stalls::step(wall_before: time, cpu_before: interval)
    {
    local p = phases[0];
    local wall = current_time();

    p$longest = max_interval(p$longest, min_interval(wall - wall_before, cpu() - cpu_before));
    schedule 10msec { Stalls::step(wall, cpu()) };

    while ( p$done < p$times && current_time() - wall < 2msec )
        p$work(++p$done - 1);

    if ( ! p?$over_since && p$done == p$times && p$is_over() )
        p$over_since = wall;

    # What it leaves to be saved or freed counts too.
    if ( ! p?$over_since || wall - p$over_since < 2sec || zeek_is_terminating() )
        return;

    print fmt("%.1f %s", |p$longest| * 1000, p$what);

    if ( |phases| == 1 )
        terminate();
    else
        phases = phases[1:];
    }

event Stalls::begin() { event Stalls::step(current_time(), cpu()); }
event zeek_init() { schedule 0sec { Stalls::begin() }; }

module GLOBAL;

redef exit_only_after_terminate = T;
redef Muster::state_dir = "state";
redef enum Notice::Type += { Test };

function source(n: count): addr { return count_to_v4_addr(0x0b000000 + n); }
"""

_KEPT_VALUES = """
global skipped = 0sec;
global skipped_at: time;

function clock(): time { return network_time() + skipped; }
redef Muster::Runtime::now = clock;

function keep(n: count) { Muster::State::put(cat("Test/", n), n, 1day); }
function end(n: count) { Muster::State::put(cat("Test/", n), n, 0sec); }

# After a jump of the clock all are due to be checked.
function skip(n: count) { skipped = 1hr; skipped_at = current_time(); }

event zeek_init()
    {
    Stalls::phase("keeping 500,000 values", 500000, keep, Stalls::at_once);
    Stalls::phase("changing them all", 500000, end, Stalls::at_once);
    Stalls::phase("their expiry", 1, skip, function(): bool
        { return current_time() - skipped_at > 2sec && |Muster::Runtime::jobs| == 0; });
    }
"""

_INCIDENTS = """
global closed = 0;

function alarm(n: count)
    { Muster::raise(Muster::Alarm($note=Test, $src=source(n), $dst=192.0.2.80, $p=80/tcp)); }

event Muster::incident_logged(info: Muster::IncidentInfo)
    { closed += info$state == "closed" ? 1 : 0; }

event zeek_init()
    {
    Stalls::phase("opening 100,000 incidents", 100000, alarm, Stalls::at_once);
    Stalls::phase("evicting 20,000 of them", 20000, function(n: count) { alarm(100000 + n); },
        function(): bool { return closed == 20000; });
    Stalls::phase("halving max_incidents", 1,
        function(n: count) { Option::set("Muster::max_incidents", 50000); alarm(120000); },
        function(): bool { return closed > 70000; });
    Stalls::phase("closing the rest as idle", 1,
        function(n: count) { Option::set("Muster::incident_idle_timeout", 1sec); },
        function(): bool { return closed == 120001; });
    }
"""

_EXEMPTIONS = """
function use(path: string) { Option::set("Muster::exemption_files", set(path)); }
function exempt(n: count): bool
    { return Muster::Files::is_exempt(source(n), 192.0.2.80, 80/tcp, "scans", ""); }

event zeek_init()
    {
    Stalls::phase("reading 100,000 exemptions", 1, function(n: count) { use("../first.tsv"); },
        function(): bool { return exempt(99999); });
    Stalls::phase("replacing them", 1, function(n: count) { use("../second.tsv"); },
        function(): bool { return exempt(199999); });
    }
"""

CASES = {"values": _KEPT_VALUES, "incidents": _INCIDENTS, "exemptions": _EXEMPTIONS}


def write_exemptions(path: Path, first: int, count: int = 100_000) -> Path:
    """One line for each `source(n)`. A tenth of them have a port, a rule and an end."""
    lines = (
        f"11.{n >> 16}.{n >> 8 & 255}.{n & 255}\t-\t"
        + ("-\t-\t-" if n % 10 else "80\tscans\t2099-12-31")
        + "\tA partner\n"
        for n in range(first, first + count)
    )
    path.write_text("".join(lines))
    return path


def measure(scratch: Path, name: str) -> Iterator[Figure]:
    home = scratch / name
    home.mkdir()
    (home / "case.zeek").write_text(_METER + CASES[name])
    command = [str(find_zeek().binary), str(packaged("scripts")), "case.zeek"]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True, timeout=1200)
    if done.returncode or "error" in done.stderr:
        raise RuntimeError(f"Zeek failed for {name}: {done.stderr}")
    for line in done.stdout.splitlines():
        ms, what = line.split(" ", 1)
        yield Figure(f"longest step in ms, {what}", float(ms), at_most=_GOAL_MS)


def run(scratch: Path) -> Iterator[Figure]:
    write_exemptions(scratch / "first.tsv", 0)
    write_exemptions(scratch / "second.tsv", 100_000)
    for name in CASES:
        yield from measure(scratch, name)
