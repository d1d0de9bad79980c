"""How requests become alarms, notices and incidents."""

import pytest

from support.costs import with_statements
from support.logs import standalone
from support.traffic import REMOTE, SERVER, remote
from zeek_muster.traffic.synth import Trace, http_reply, http_request


def test_one_alarm_however_many_rules_match(zeek, tmp_path):
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/.git/.env?x=../../etc/passwd"])
    (alarm,) = standalone(zeek, tmp_path, trace).alarms
    assert (alarm["host"], alarm["uri"]) == ("www.example.com", "/.git/.env?x=../../etc/passwd")


def test_pipelined_requests_pair_with_their_own_replies(zeek, tmp_path):
    """300 is past the depth at which Zeek's own pairing gives up."""
    trace = Trace()
    targets = [b"/%d/%s" % (n, b".env" if n % 3 else b"page") for n in range(300)]
    connection = trace.connection(0, REMOTE, SERVER, 80).open()
    connection.request(b"".join(map(http_request, targets)))
    connection.reply(b"HTTP/1.1 100 Continue\r\n\r\n")
    for n in range(300):
        connection.reply(http_reply(400 + n % 100))
    connection.close()
    statuses = {a["uri"]: a["status"] for a in standalone(zeek, tmp_path, trace).alarms}
    assert statuses == {f"/{n}/.env": str(400 + n % 100) for n in range(300) if n % 3}


@pytest.mark.parametrize("script", ["", "redef HTTP::max_pending_requests = 10;"])
def test_pairing_survives_a_deep_pipeline_of_ordinary_requests(zeek, tmp_path, script):
    trace = Trace()
    connection = trace.connection(0, REMOTE, SERVER, 80).open()
    connection.request(http_request(b"/first")).reply(b"HTTP/1.1 100 Continue\r\n\r\n")
    connection.request(b"".join(map(http_request, [b"/page"] * 250 + [b"/a/.env"])))
    for status in [200] * 251 + [403, 500]:
        connection.reply(http_reply(status))
    connection.request(http_request(b"/b/.env")).reply(http_reply(404)).close()
    trace.fetch(20, REMOTE, SERVER, [b"/page", b"/c/.env"], 410)
    alarms = standalone(zeek, tmp_path, trace, script).alarms
    assert [(a["uri"][1], a["status"]) for a in alarms] == [
        ("a", "403"),
        ("b", "404"),
        ("c", "410"),
    ]


def test_a_reply_without_a_request_pairs_with_none(zeek, tmp_path):
    trace = Trace()
    connection = trace.connection(0, REMOTE, SERVER, 80).open()
    connection.request(http_request(b"/page")).reply(http_reply(200)).reply(http_reply(200))
    connection.request(http_request(b"/.env")).reply(b"HTTP/1.1 100 Continue\r\n\r\n")
    connection.reply(http_reply(404)).close()
    assert [alarm["status"] for alarm in standalone(zeek, tmp_path, trace).alarms] == ["404"]


def test_unanswered_requests_alarm(zeek, tmp_path):
    trace = Trace()
    trace.connection(0, REMOTE, SERVER, 80).open().request(http_request(b"/a/.env")).close()
    trace.connection(1, REMOTE, SERVER, 80).open().request(http_request(b"/b/.env"))
    trace.fetch(20, REMOTE, SERVER, [b"/c/.env"])
    trace.connection(21, REMOTE, SERVER, 80).open().request(http_request(b"/d/.env"))
    alarms = standalone(zeek, tmp_path, trace).alarms
    assert [(a["uri"][1], a["status"]) for a in alarms] == [
        *(("a", "-"), ("b", "-"), ("c", "404"), ("d", "-"))
    ]


def test_an_incident_is_updated_renoticed_and_closed(zeek, tmp_path):
    trace = Trace()
    for half_hour in range(51):
        trace.fetch(half_hour * 1800, REMOTE, SERVER, [b"/.env"])
    trace.fetch(28 * 3600, REMOTE, SERVER, [b"/.env"])
    logs = standalone(zeek, tmp_path, trace)
    hours = [round((float(n["ts"]) - 1.7e9) / 3600) for n in logs.notices()]
    assert hours == [0, 24, 28]
    assert [(row["alarms"], row["reason"]) for row in logs.closed] == [
        *(("51", "idle"), ("1", "shutdown"))
    ]


def test_updates_come_at_most_every_five_minutes(zeek, tmp_path):
    trace = Trace()
    for step in range(100):
        trace.fetch(step * 10, REMOTE, SERVER, [b"/.env"])
    rows = standalone(zeek, tmp_path, trace).rows("muster_incident")
    assert [row["state"] for row in rows] == ["open", *["update"] * 4, "closed"]


def test_ipv6_sources_share_an_incident_per_64(zeek, tmp_path):
    trace = Trace()
    for client in ("2001:db8:1::1", "2001:db8:1::2", "2001:db8:2::1", remote(1)):
        trace.fetch(len(trace), client, "2001:db8::80" if ":" in client else SERVER, [b"/.env"])
    closed = {row["src"]: row["alarms"] for row in standalone(zeek, tmp_path, trace).closed}
    assert closed == {"2001:db8:1::1": "2", "2001:db8:2::1": "1", remote(1): "1"}


def test_a_detector_that_is_off_does_nothing_for_a_reply(zeek, tmp_path, monkeypatch):
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/word%d" % n for n in range(50)])
    logs, _ = with_statements(zeek, tmp_path, monkeypatch, trace, "redef Muster::detect_urls = F;")
    rows = (logs.directories[0] / "statements").read_text(errors="replace").splitlines()
    of_replies = [row for row in rows if "/replies.zeek" in row or "/served.zeek" in row]
    assert of_replies and not [row for row in of_replies if row.startswith("50\t")]
