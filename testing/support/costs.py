"""What Muster holds and does, measured without a clock and without its private names."""

import subprocess
from dataclasses import dataclass

from support import SCRIPTS
from support.logs import limited, standalone

_SAMPLER = """
module Footprint;

global names: set[string];
global at_start = 0;
global peak = 0;

function total(): count
    {
    local sum = 0;
    for ( name in names )
        sum += val_footprint(lookup_ID(name));
    return sum;
    }

event Footprint::sample()
    {
    peak = max_count(peak, total());
    if ( ! zeek_is_terminating() )
        schedule 250msec { Footprint::sample() };
    }

event zeek_init() &priority=-100
    {
    for ( name in global_ids() )
        if ( starts_with(name, "Muster::") )
            add names[name];
    at_start = total();
    }

event network_time_init() { event Footprint::sample(); }
event Pcap::file_done(path: string) { print at_start, max_count(peak, total()), total(); }

module GLOBAL;
"""

# The logs are off only to save disk and time: they hold no state.
NO_TRAFFIC_LOGS = """
event zeek_init() { Log::disable_stream(Conn::LOG); Log::disable_stream(HTTP::LOG); }
"""
PRINT_PEAK_MIB = "event zeek_done() &priority=-1000 { print get_proc_stats()$mem / 1048576.0; }"


@dataclass(frozen=True)
class Growth:
    """The objects that Muster's globals gained: at most, and by the trace's end."""

    peak: int
    final: int


def with_growth(zeek, parent, trace, script=""):
    logs = standalone(zeek, parent, trace, _SAMPLER + script)
    at_start, peak, final = map(int, logs.output.split(","))
    return logs, Growth(peak - at_start, final - at_start)


def peak_mib(zeek, directory, pcap, *scripts, stdin=None):
    """The most memory that a Zeek with only these scripts takes."""
    directory.mkdir()
    meter = NO_TRAFFIC_LOGS + PRINT_PEAK_MIB
    command = limited(3600, zeek.binary, "-r", pcap, *scripts, "-e", meter)
    return float(subprocess.check_output(command, cwd=directory, stdin=stdin))


def with_statements(zeek, parent, monkeypatch, trace, script=""):
    """The logs, and how many of Muster's statements ran."""
    # ZAM counts none.
    monkeypatch.delenv("ZEEK_ZAM", raising=False)
    monkeypatch.setenv("ZEEK_PROFILER_FILE", "statements")
    logs = standalone(zeek, parent, trace, script)
    lines = (logs.directories[0] / "statements").read_text(errors="replace").split("\n")
    rows = (line.split("\t") for line in lines if line)
    return logs, sum(int(row[0]) for row in rows if str(SCRIPTS) in row[1])
