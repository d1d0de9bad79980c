"""One address, and one day."""

import json
import re

import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from support import PROJECT, TRACES, assert_one_line, muster
from support.incident_logs import HOSTILE_SOURCE
from support.logs import standalone
from support.traffic import REMOTE
from zeek_muster.traffic.planted import GUESSER, LEAKED_TO, RETURNING

FIRST_RELEASE = PROJECT / "testing/incidents/first-release"
OPERATOR = "#fields\tts\twho\taction\ttarget\tuntil\twhy\n"


def asked(*arguments):
    done = muster(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def monday(zeek, tmp_path):
    return standalone(zeek, tmp_path, TRACES / "monday.pcap").directories[0]


def test_who_has_finds_connections_and_an_operators_commands(monday):
    row = "1700030000\tops\texempt\t203.0.113.96/29\t-\tour auditor\n"
    (monday / "muster_operator.log").write_text(OPERATOR + row)
    result = asked("who", RETURNING, monday)
    events = {(each["event"], each["text"]) for each in result["timeline"]}
    assert ("found", "192.0.2.80:22/tcp") in events
    assert ("exempt", "203.0.113.96/29, by ops, our auditor") in events
    assert [(each["p"], each["times"]) for each in result["connections"]] == [("22/tcp", 2)]
    # This address is the start of that one's text.
    other = asked("who", "203.0.113.9", monday)
    assert other["incidents"] == other["timeline"] == other["connections"] == []


def test_the_digest_has_successes_and_leaves_out_what_was_acknowledged(monday):
    result = asked("digest", monday)
    assert [each["src"] for each in result["succeeded"]] == [LEAKED_TO, GUESSER]
    assert [each["src"] for each in result["local"]] == ["192.0.2.23"]
    row = f"1700030000\tops\tack\t{result['incidents'][0]['id']}\t-\t-\n"
    (monday / "muster_operator.log").write_text(OPERATOR + row)
    assert muster("digest", monday).stdout.startswith("2 urgent, 1 to review")


def test_a_row_from_the_future_does_not_move_the_digests_day(monday):
    (monday / "muster_ledger.2.log").write_text(
        "#fields\tts\tnode\traised\tdelivered\trun\n4000000000\tworker-9\t0\t0\tabc\n"
    )
    assert muster("digest", monday).stdout.startswith("3 urgent, 1 to review")


def test_the_filters(monday, answer):
    def sources(*flags):
        return {row["src"] for row in answer(monday, *flags)["incidents"]}

    assert sources("--priority", "review") == {RETURNING}
    assert sources("--side", "local") == {"192.0.2.23"}
    assert sources("--succeeded") == {LEAKED_TO, GUESSER}
    assert sources("--block", "active") == set()


def test_both_read_the_first_releases_logs():
    assert len(asked("who", REMOTE, FIRST_RELEASE)["incidents"]) == 3
    result = asked("digest", FIRST_RELEASE)
    assert [each["server"] for each in result["succeeded"]] == ["192.0.2.81"]
    assert [each["priority"] for each in result["incidents"]] == ["urgent"]


def test_the_network_comes_from_the_sites_files(tmp_path):
    writer = MMDBWriter()
    record = {"autonomous_system_number": 64500, "autonomous_system_organization": "\x1b[2JNet"}
    writer.insert_network(IPSet(["198.51.100.0/24"]), {**record, "country": {"iso_code": "NL"}})
    writer.to_db_file(str(tmp_path / "site.mmdb"))
    done = muster("who", REMOTE, FIRST_RELEASE, "--geoip", tmp_path)
    assert done.stdout.startswith(rf"{REMOTE} (AS64500, \x1b[2JNet, NL) has 3 incidents.")
    (tmp_path / "bad.mmdb").write_text("something else")
    again = muster("who", REMOTE, FIRST_RELEASE, "--geoip", tmp_path)
    assert_one_line(again, 0, "warning", "bad.mmdb")
    assert again.stdout == done.stdout
    named = muster("who", REMOTE, FIRST_RELEASE, "--geoip", tmp_path / "bad.mmdb")
    assert_one_line(named, 2, "bad.mmdb")


def test_hostile_text_stays_text(zeek, real_logs, tmp_path):
    text = muster("who", HOSTILE_SOURCE, real_logs["tsv"]).stdout
    assert r"/\x1b[2J\x1b]0;taken\x07/.env" in text and not re.search(r"[^\n -~]", text)

    raw = b"<script>\x1b[2J\xff"
    (tmp_path / "muster_incident.log").write_bytes(
        b"#fields\tts\tid\tnote\tsrc\tstate\tfirst\tlast\talarms\tpriority\twhy\n"
        b"1700000000\t%s\t%s\t%s\topen\t1700000000\t1700000000\t1\turgent\t%s\n" % ((raw,) * 4)
    )
    text = muster("digest", tmp_path).stdout
    assert r"<script>\x1b[2J\xff" in text and not re.search(r"[^\n -~]", text)
    assert muster("digest", tmp_path, "--html", tmp_path / "day.html").returncode == 0
    page = (tmp_path / "day.html").read_text()
    assert "<script" not in page and r"&lt;script&gt;\x1b[2J\xff" in page
