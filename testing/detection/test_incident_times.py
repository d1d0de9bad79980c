"""Incidents are updated and closed on time, however many are open."""

import pytest

from support.costs import with_growth
from support.logs import standalone
from support.scans import HOSTS, HOUR, read
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from zeek_muster.traffic.synth import Trace

SHORT = """
redef Muster::incident_idle_timeout = 200sec;
redef Muster::incident_update_interval = 50sec;
"""


def delays(logs, state, since):
    rows = [row for row in logs.rows("muster_incident") if row["state"] == state]
    return [float(row["ts"]) - float(row[since]) for row in rows]


def test_two_thousand_incidents_keep_their_times(zeek, tmp_path):
    trace = Trace()
    for source in range(2000):
        for again in (0, 20):
            trace.fetch(source * 0.05 + again, remote(source), SERVER, [b"/.env"])
    logs = standalone(zeek, tmp_path, with_heartbeat(trace, range(340)), SHORT)
    updates, closings = delays(logs, "update", "first"), delays(logs, "closed", "last")
    assert len(updates) == len(closings) == 2000
    assert min(updates) >= 30 and max(updates) < 38
    assert min(closings) > 200 and max(closings) < 208


def test_a_timeout_that_is_shortened_applies_to_open_incidents(zeek, tmp_path):
    script = """
        event shorten() { Option::set("Muster::incident_idle_timeout", 40sec); }
        event network_time_init() { schedule 20sec { shorten() }; }
    """
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/.env"])
    logs = standalone(zeek, tmp_path, with_heartbeat(trace, range(100)), script)
    (delay,) = delays(logs, "closed", "last")
    assert 40 < delay < 48


def test_a_gap_of_a_year_closes_an_incident_as_idle(zeek, tmp_path):
    trace, year = Trace(), 365 * 86400
    trace.fetch(0, REMOTE, SERVER, [b"/.env"])
    logs = standalone(zeek, tmp_path, with_heartbeat(trace, [*range(9), *range(year, year + 9)]))
    assert [row["reason"] for row in logs.closed] == ["idle"]


def test_evicted_incidents_leave_nothing_behind(zeek, tmp_path):
    script = "redef Muster::max_incidents = 50; redef Muster::detect_scans = F;"

    def held(sources):
        trace = Trace()
        for source in range(sources):
            trace.fetch(source * 0.02, remote(source), SERVER, [b"/.env"])
        return with_growth(zeek, tmp_path, with_heartbeat(trace, range(60)), script)[1].final

    assert 0 < held(2000) <= 1.1 * held(50)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_scanner_that_returns_after_its_incident_has_closed(zeek, tmp_path, workers):
    trace = Trace()
    for start in (0, 2 * HOUR, 4 * HOUR):
        for number, host in enumerate(HOSTS[:100]):
            trace.probe(start + number / 5, REMOTE, host, 9100)
    with_heartbeat(trace, range(0, 4 * HOUR + 400, 20))
    assert [row["probes"] for row in read(zeek, tmp_path, trace, workers).closed] == ["100"] * 3
