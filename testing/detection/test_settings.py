"""No value of an option ends Zeek or a detector, and the store keeps no secret."""

import stat

import pytest

from support.logs import RESPOND, standalone
from support.scans import run_out
from support.traffic import REMOTE, SERVER, remote
from support.web import visit
from zeek_muster.traffic.synth import Trace

# Zero turns these off, or is a cap of none.
MAY_BE_ZERO = """max_mails_per_hour max_served_notices max_feed_entries max_folds slow_scan_timeout
    access_log_silence
    incident_update_interval scan_learning_period max_learned_services block_history_timeout"""

SET_ALL = """
event network_time_init()
    {{
    for ( name in global_options() )
        {{
        local before = lookup_ID(name);

        if ( ! starts_with(name, "Muster::") || type_name(before) != /count|interval/ )
            next;

        if ( before is count )
            Config::set_value(name, {0});
        else
            Config::set_value(name, {0} * 1sec);

        if ( cat(lookup_ID(name)) != cat(before) )
            print name[8:];
        }}
    }}
"""


def attacks():
    trace = Trace()
    visit(trace, 0, REMOTE, "/")
    visit(trace, 2, remote(0), "/.env")
    for port in range(1, 40):
        trace.probe(2, remote(1), SERVER, port, "refused")
    return run_out(trace, 2)


@pytest.mark.parametrize(("value", "taken"), [(0, MAY_BE_ZERO), (2**64 - 1, "")], ids=["0", "max"])
def test_a_value_out_of_range_is_refused_at_run_time(zeek, tmp_path, value, taken):
    logs = standalone(zeek, tmp_path, attacks(), RESPOND + SET_ALL.format(value), True)
    assert sorted(logs.output.split()) == sorted(taken.split())
    assert logs.notes == ["Port_Scan", "Sensitive_URL"]
    assert logs.complaints and all("It stays" in each for each in logs.complaints)


def test_a_scripts_value_out_of_range_becomes_the_limit(zeek, tmp_path):
    script = "redef Muster::successes_per_failure = 0; redef Muster::guessing_window = 0sec;"
    logs = standalone(zeek, tmp_path, attacks(), script, allow_complaints=True)
    assert logs.notes == ["Port_Scan", "Sensitive_URL"] and len(logs.complaints) == 2


def test_the_store_has_no_query_and_is_private(zeek, tmp_path):
    trace = Trace()
    for number, (target, status) in enumerate(
        [("/a?token=", 200), ("/?token=", 404), ("/b?token=", 404), ("/.env?token=", 200)] * 3
    ):
        visit(trace, number, "192.0.2.10", f"{target}S3CRET{number}", status)
    standalone(zeek, tmp_path, run_out(trace, 12), f'redef Muster::state_dir = "{tmp_path}/s";')
    store = tmp_path / "s" / "muster.sqlite"
    assert b"192.0.2.10" in store.read_bytes() and b"S3CRET" not in store.read_bytes()
    assert stat.S_IMODE(store.stat().st_mode) == 0o600
