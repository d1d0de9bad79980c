"""The longest single step of a Zeek whose tables are at their caps.

A case is a script for a Zeek whose clock is the wall's, and which gets any packets at their own
pace. It calls `Stalls::phase` in `zeek_init` for each thing to measure. Start-up and shutdown do
not count.
"""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Address
from pathlib import Path
from tempfile import TemporaryDirectory

from zeek_muster.cluster.zeek import find_zeek, packaged
from zeek_muster.stress.experiments.rulesets import load_rules
from zeek_muster.traffic.synth import Trace, http_request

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

redef Site::local_nets += { 192.0.2.0/24 };

function source(n: count): addr { return count_to_v4_addr(0x0b000000 + n); }
function nothing(n: count) { }

function alarm(n: count)
    { Muster::raise(Muster::Alarm($note=Test, $src=source(n), $dst=192.0.2.80, $p=80/tcp)); }

global closed = 0;

event Muster::incident_logged(info: Muster::IncidentInfo)
    { closed += info$state == "closed" ? 1 : 0; }

# After a jump of the clock every entry is due to be checked.
global skipped = 0sec;
global skipped_at: time;

function clock(): time { return network_time() + skipped; }
redef Muster::Runtime::now = clock;

function skip(n: count) { skipped += 2days; skipped_at = current_time(); }
function has_settled(): bool
    { return current_time() - skipped_at > 2sec && |Muster::Runtime::jobs| == 0; }

global traffic_is_over = F;
function after_traffic(): bool { return traffic_is_over; }

event icmp_echo_request(c: connection, info: icmp_info, id: count, seq: count, payload: string)
    { traffic_is_over = T; }
"""

_KEPT_VALUES = """
function keep(n: count) { Muster::State::put(cat("Test/", n), n, 1day); }
function end(n: count) { Muster::State::put(cat("Test/", n), n, 0sec); }

event zeek_init()
    {
    Stalls::phase("keeping 500,000 values", 500000, keep, Stalls::at_once);
    Stalls::phase("changing them all", 500000, end, Stalls::at_once);
    Stalls::phase("their expiry", 1, skip, has_settled);
    }
"""

_INCIDENTS = """
redef Muster::status_file = "status.json";

# As `zeekctl muster.incidents` does.
function ask(n: count)
    {
    local request = open("muster-request.json");
    print request, to_json([$id="1", $command="incidents", $who="", $deadline=clock() + 1hr]);
    close(request);
    }

event zeek_init()
    {
    Stalls::phase("opening 100,000 incidents", 100000, alarm, Stalls::at_once);
    Stalls::phase("listing them", 1, ask,
        function(): bool { return file_size("muster-reply.json") > 1000000; });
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

_RULES = """
function use(path: string) { Option::set("Muster::url_rule_files", set(path)); }
function has_version(n: count): bool
    { return Muster::Files::active$version == n && |Muster::Runtime::jobs| == 0; }

event zeek_init()
    {
    Stalls::phase("reading 25,000 rules", 1, function(n: count) { use("../rules-25000.tsv"); },
        function(): bool { return has_version(2); });
    Stalls::phase("replacing them", 1, function(n: count) { use("../rules-24999.tsv"); },
        function(): bool { return has_version(3); });
    }
"""

_BLOCKS = """
@load respond
redef Muster::block_notes += { Test };
redef Muster::block_command = "true";
redef Muster::unblock_command = "true";
redef Muster::block_duration = 20sec;
redef Muster::block_refresh_interval = 5sec;
redef Muster::max_blocks_per_minute = 1000;

global ended = 0;

hook Muster::log_policy_block(rec: Muster::BlockInfo, id: Log::ID, filter: Log::Filter)
    { ended += rec$action == "end" ? 1 : 0; }

event zeek_init()
    {
    Stalls::phase("1,000 blocks, from start to end", 1000, alarm,
        function(): bool { return ended == 1000; });
    }
"""

_FEEDS = """
@load respond
redef Muster::block_command = "true";
redef Muster::unblock_command = "true";
redef Muster::batch_command = "true";
redef Muster::block_list_file = "list.txt";

function use(path: string) { Option::set("Muster::block_feeds", set(path)); }
function has_version(n: count): bool
    { return Muster::Files::active$version == n && |Muster::Runtime::jobs| == 0; }

event zeek_init()
    {
    Stalls::phase("a feed of 50,000 prefixes", 1, function(n: count) { use("../feed-0"); },
        function(): bool { return has_version(2) && file_size("list.txt") > 500000; });
    Stalls::phase("a change of 100 in it", 1, function(n: count) { use("../feed-100"); },
        function(): bool { return has_version(3); });
    }
"""

_REQUESTS = """
redef Muster::reply_timeout = 1hr;

event zeek_init()
    {
    Stalls::phase("50,000 sensitive requests that await a reply", 0, nothing, after_traffic);
    Stalls::phase("their timeout", 1,
        function(n: count) { Option::set("Muster::reply_timeout", 1sec); },
        function(): bool { return Muster::Delivery::current_report()$ledger$raised == 50000; });
    }
"""

_SCANS = """
event zeek_init()
    {
    Stalls::phase("200,000 scanning sources", 0, nothing, after_traffic);
    Stalls::phase("their expiry", 1, skip,
        function(): bool { return has_settled() && closed > 0; });
    }
"""

CASES = {
    "values": _KEPT_VALUES,
    "incidents": _INCIDENTS,
    "exemptions": _EXEMPTIONS,
    "rules": _RULES,
    "blocks": _BLOCKS,
    "feeds": _FEEDS,
    "requests": _REQUESTS,
    "scans": _SCANS,
}

_PACKETS_A_SECOND = 4000


def _source(number: int) -> str:
    return str(IPv4Address("11.0.0.0") + number)


def _unanswered_requests(trace: Trace) -> None:
    for number in range(1000):
        at = len(trace) / _PACKETS_A_SECOND
        connection = trace.connection(at, _source(number), "192.0.2.80", 80).open()
        for _ in range(50):
            connection.request(http_request(b"/.env"))


def _scanning_sources(trace: Trace) -> None:
    """Each is in a /24 of its own. Most send one probe, a fifth four, and one in 100 thirty."""
    for number in range(200_000):
        for probe in range(30 if number % 100 == 0 else 4 if number % 5 == 0 else 1):
            at, target = len(trace) / _PACKETS_A_SECOND, f"192.0.2.{(number + probe) % 256}"
            trace.probe(at, _source(256 * number + 1), target, 1 + number % 1000)


_TRAFFIC = {"requests": _unanswered_requests, "scans": _scanning_sources}


def _write_traffic(path: Path, name: str) -> Path:
    """Pings mark its end, and keep Zeek running."""
    trace = Trace()
    _TRAFFIC[name](trace)
    end = len(trace) / _PACKETS_A_SECOND + 10
    for tick in range(60_000):
        trace.ping(end + tick / 100, "192.0.2.1", "192.0.2.2")
    return trace.write(path)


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
    home, scripts = scratch / name, packaged("scripts")
    home.mkdir()
    script = _METER + CASES[name].replace("@load ", f"@load {scripts}/")
    (home / "case.zeek").write_text(script)
    command = [str(find_zeek().binary), str(scripts), "case.zeek"]
    if name in _TRAFFIC:
        command += ["--pseudo-realtime", "-r", str(_write_traffic(home / "case.pcap", name))]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True, timeout=1200)
    lines = done.stdout.splitlines()
    if done.returncode or "error" in done.stderr or len(lines) != script.count("Stalls::phase("):
        raise RuntimeError(f"Zeek failed for {name}: {done.stdout}{done.stderr}")
    for line in lines:
        ms, what = line.split(" ", 1)
        yield Figure(f"longest step in ms, {what}", float(ms), at_most=_GOAL_MS)


def run(scratch: Path, names: Iterable[str] = CASES) -> Iterator[Figure]:
    write_exemptions(scratch / "first.tsv", 0)
    write_exemptions(scratch / "second.tsv", 100_000)
    for first in (0, 100):
        entries = (f"{_source(256 * n)}/24 ; listed\n" for n in range(first, first + 50_000))
        (scratch / f"feed-{first}").write_text("".join(entries))
    for number in (25_000, 24_999):
        load_rules(scratch, number)
    for name in names:
        yield from measure(scratch, name)


# For some of the cases: python -m benchmarks.stalls incidents scans
if __name__ == "__main__":
    with TemporaryDirectory(prefix="muster-bench-") as directory:
        for figure in run(Path(directory), sys.argv[1:] or CASES):
            print(figure, flush=True)
