"""A day in which four things matter, from its packets to the list, the digest and the mail."""

import json

import pytest

from support import muster, sizes
from support.costs import NO_TRAFFIC_LOGS
from support.logs import standalone, would_mail
from support.scans import run_out
from support.traffic import REMOTE, SERVER, write_planted_day
from zeek_muster.traffic.day import LOCAL_NET
from zeek_muster.traffic.planted import GUESSER, LEAKED_TO, RETURNING
from zeek_muster.traffic.synth import Trace


@pytest.mark.parametrize("scale", sizes(0.02, 1))
def test_what_was_planted_heads_the_list_and_the_digest(zeek, tmp_path, scale):
    local = write_planted_day(tmp_path / "day.pcap", scale)
    script = f"{NO_TRAFFIC_LOGS} redef Site::local_nets += {{ {LOCAL_NET} }};"
    logs = standalone(zeek, tmp_path, tmp_path / "day.pcap", script)
    expected = {LEAKED_TO: "urgent", GUESSER: "urgent", local: "urgent", RETURNING: "review"}
    for command in ("incidents", "digest"):
        rows = json.loads(muster(command, *logs.directories, "--json").stdout)["incidents"]
        assert {row["src"]: row["priority"] for row in rows[:4]} == expected
        others = [row for row in rows[4:] if row["priority"] != "background"]
        assert len(others) <= 10
    assert 3 <= len(would_mail(logs)) <= 10
    print(f"{len(others)} others above the background, and {len(would_mail(logs))} mails")


@pytest.mark.parametrize(("port", "priority"), [(22, "review"), (443, "background")])
def test_a_scanner_rises_only_at_a_port_that_it_found(zeek, tmp_path, port, priority):
    trace = Trace()
    for each in range(1, 31):
        trace.probe(each, REMOTE, SERVER, each, "half-open" if each == 22 else "refused")
    trace.connection(600, REMOTE, SERVER, port).open().request(b"hello").reply(b"hello").close()
    logs = standalone(zeek, tmp_path, run_out(run_out(trace, 30), 600))
    assert logs.rows("muster_incident")[-1]["priority"] == priority
    assert would_mail(logs) == []


def test_failed_requests_stay_in_the_background(zeek, tmp_path):
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/etc/passwd"] * 50)
    logs = standalone(zeek, tmp_path, trace)
    assert {row["priority"] for row in logs.rows("muster_incident")} == {"background"}
    assert would_mail(logs) == []
