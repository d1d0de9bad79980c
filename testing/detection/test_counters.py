"""The counting API, as another detector uses it."""

import pytest

from support import sizes
from support.counters import KNOCKS, THRESHOLD, at_threshold, knocks
from support.logs import standalone
from support.scans import HOUR, read, restarting, run_out
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from zeek_muster.traffic.synth import Trace


def accused(logs):
    return sorted(alarm["src"] for alarm in logs.alarms)


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_it_is_exact_through_a_restart(zeek, tmp_path, workers):
    run = restarting(zeek, tmp_path, workers, KNOCKS)
    assert not run(knocks(1000, range(3))).alarms
    assert accused(run(knocks(1000, range(3, THRESHOLD), 60))) == at_threshold(1000)
    logs = run(knocks(1000, [THRESHOLD - 1], 120))
    assert not logs.alarms
    assert {row["probes"] for row in logs.incidents} == {str(2 * THRESHOLD + 2)}


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_successes_windows_and_exemptions(zeek, tmp_path, workers):
    (tmp_path / "exemptions").write_text(f"{remote(4)} - - knocks -\n{remote(5)} - - scans -\n")
    script = f'redef Muster::exemption_files += {{ "{tmp_path}/exemptions" }};'
    trace = with_heartbeat(Trace(), range(0, 3 * HOUR, 30))
    for step in range(THRESHOLD):
        for number, gap in {0: 1, 1: 1, 2: HOUR / 5 - 1, 3: HOUR / 5 + 1, 4: 1, 5: 1}.items():
            trace.probe(step * gap, remote(number), SERVER, 1 + step)
        trace.probe(step, f"2001:db8:5::{step + 1}", "2001:db8:ffff::1", 1 + step)
    trace.probe(THRESHOLD, remote(1), SERVER, 1001)
    logs = read(zeek, tmp_path, trace, workers, KNOCKS + script)
    *others, in_its_64 = accused(logs)
    assert others == [remote(0), remote(2), remote(5)]
    # The failure that is one too many is the last to arrive, which workers decide among them.
    last = range(1 if workers else THRESHOLD, THRESHOLD + 1)
    assert in_its_64 in [f"2001:db8:5::{step}" for step in last]


def test_weights_add_up_and_calls_with_no_item_all_count(zeek, tmp_path):
    script = """
        redef enum Notice::Type += { Many };
        event zeek_init()
            {
            Muster::register_counter("many",
                Muster::Counter($note=Many, $threshold=1, $window=1hr, $severity="low"));
            }
        event new_connection(c: connection)
            {
            if ( c$id$resp_p == 9/tcp )
                Muster::count_failure("many", c$id$orig_h, "", 0.1);
            }
    """
    trace = Trace()
    for step in range(19):
        trace.probe(step, REMOTE if step < 10 else remote(1), SERVER, 9)
    (alarm,) = standalone(zeek, tmp_path, run_out(trace, 0), script).alarms
    assert (alarm["src"], alarm["severity"]) == (REMOTE, "low")
    assert alarm["msg"] == f"{REMOTE} failed at 10 items in 9 s"


def test_failures_older_than_a_success_name_their_own_address(zeek, tmp_path):
    script = f"""
        event network_time_init()
            {{
            Muster::count_success("knocks", [2001:db8:5::7], "other");
            for ( _, item in vector({", ".join(map(str, range(THRESHOLD)))}) )
                Muster::count_attempt("knocks", Muster::Alarm($note=Knocking,
                    $ts=network_time() - 1sec, $src=[2001:db8:5::7]), cat(item));
            }}
    """
    logs = standalone(zeek, tmp_path, run_out(Trace(), 0), KNOCKS + script)
    assert accused(logs) == ["2001:db8:5::7"]


def test_a_success_hours_later_gives_no_second_alarm(zeek, tmp_path):
    trace = with_heartbeat(knocks(1, range(THRESHOLD)), range(0, 3 * HOUR, 30))
    trace.probe(2 * HOUR, remote(0), SERVER, 1500)
    script = KNOCKS.replace("$window=1hr", "$window=1day")
    assert accused(standalone(zeek, tmp_path, trace, script)) == [remote(0)]
