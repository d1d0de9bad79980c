"""Long work goes in slices, and comes out as if it were done at once."""

import re
import subprocess

import pytest

from support import SCRIPTS
from support.logs import Logs, clustered, limited, standalone
from support.traffic import SERVER, remote
from zeek_muster.traffic.synth import Trace

LINES = 20_000


def without_packets(zeek, directory, script):
    """Its clock is the wall's. A Zeek that reads a trace does a whole job at once."""
    (directory / "test.zeek").write_text("redef exit_only_after_terminate = T;" + script)
    command = limited(300, zeek.binary, SCRIPTS, "test.zeek")
    return subprocess.check_output(command, cwd=directory, text=True)


def test_the_old_exemptions_hold_until_the_new_ones_are_whole(zeek, tmp_path):
    for name, octet in (("old", 11), ("new", 12)):
        (tmp_path / name).write_text(
            "".join(f"{octet}.0.{n >> 8}.{n & 255}\n" for n in range(LINES))
        )
    script = f"""
        redef Muster::exemption_files += {{ "old" }};
        function exempt(first: count): string
            {{
            local found = "";
            for ( _, n in vector(first, first + {LINES - 1}) )
                found += cat(Muster::Files::is_exempt(count_to_v4_addr(n), 192.0.2.80, 80/tcp,
                    "scans", ""));
            return found;
            }}
        event look()
            {{
            if ( Muster::Files::active$version > 0 )
                {{
                print exempt(0x0b000000) + exempt(0x0c000000), "files" in Muster::Runtime::jobs;
                Option::set("Muster::exemption_files", set("new"));
                }}
            if ( Muster::Files::active$version < 2 )
                schedule 5msec {{ look() }};
            else
                terminate();
            }}
        event zeek_init() {{ event look(); }}
    """
    *before, last = without_packets(zeek, tmp_path, script).splitlines()
    assert (set(before), last) == ({"TTFF, F", "TTFF, T"}, "FFTT, F")


def test_a_lowered_cap_evicts_over_many_steps(zeek, tmp_path):
    script = f"""
        redef enum Notice::Type += {{ Test }};
        function alarm(n: count) {{ Muster::raise([$note=Test, $src=count_to_v4_addr(n)]); }}
        event look()
            {{
            print |Muster::Incidents::open_incidents([::]/0)|;
            if ( |Muster::Runtime::jobs| > 0 )
                schedule 5msec {{ look() }};
            else
                terminate();
            }}
        event flood()
            {{
            local n = 0;
            while ( ++n <= {LINES} )
                alarm(0x0b000000 + n);
            Option::set("Muster::max_incidents", 100);
            alarm(0x0b000000);
            event look();
            }}
        event zeek_init() {{ schedule 0sec {{ flood() }}; }}
    """
    left = [int(line) for line in without_packets(zeek, tmp_path, script).splitlines()]
    assert left[0] > LINES / 2 and 99 <= left[-1] <= 100
    assert len(Logs(tmp_path).closed) == LINES + 1


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_keep_their_numbers_wherever_a_piece_ends(zeek, tmp_path, ending):
    """The length of a line is odd, so a piece ends at every place in one."""
    line = "192.0.2.1\xa0-".ljust(17 - len(ending) - 1)
    text = ending.join([*[line] * 2000, "#" + "x" * 5000, "bad", *[line] * 99, "bad"])
    (tmp_path / "exempt").write_bytes(text.encode())
    script = f'redef Muster::exemption_files += {{ "{tmp_path}/exempt" }};'
    trace = Trace()
    trace.fetch(0, remote(0), SERVER, [b"/"])
    logs = standalone(zeek, tmp_path, trace, script, allow_complaints=True)
    assert [re.search(r":(\d+): ", text)[1] for text in logs.complaints] == ["2002", "2102"]


def test_every_worker_gets_all_of_a_long_file(zeek, tmp_path, backend):
    (tmp_path / "exempt").write_text("".join(f"{remote(2 * n)}\n" for n in range(1001)))
    trace = Trace()
    for number in range(0, 2002, 25):
        trace.fetch(number * 0.01, remote(number), SERVER, [b"/.env"])
    script = f'redef Muster::exemption_files += {{ "{tmp_path}/exempt" }};'
    logs = clustered(tmp_path, trace, script, "--backend", backend, workers=2)
    assert {alarm["src"] for alarm in logs.alarms} == {remote(n) for n in range(25, 2002, 50)}
