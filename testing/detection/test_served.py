"""Severity, and what an incident says about the requests that succeeded."""

import json

from support import muster
from support.logs import clustered, standalone
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from support.web import answered, visit
from zeek_muster.traffic.synth import Trace, http_reply, http_request

SECRETS = ["/.env", "/.git/HEAD", "/.htpasswd", "/.aws/credentials", "/.npmrc", "/id_rsa"]
PAGE = b"<!DOCTYPE html><html><head><title>Shop</title></head><body></body></html>"


def test_a_rise_in_severity_gives_a_new_notice(zeek, tmp_path):
    trace = Trace()
    targets = [b"/.DS_Store", b"/a/.DS_Store", b"/etc/shadow", b"/.htaccess", b"/.env"]
    trace.fetch(0, REMOTE, SERVER, targets)
    logs = standalone(zeek, tmp_path, trace)
    assert [notice["sub"] for notice in logs.notices()] == ["ds-store", "unix-accounts"]
    (incident,) = logs.closed
    assert (incident["severity"], incident["served"]) == ("high", "0")
    assert incident["rules"] == "ds-store,unix-accounts,server-config,env-file"
    assert {row["incident"] for row in logs.alarms + logs.notices()} == {incident["id"]}


def test_alarms_that_travel_as_one_group_keep_their_rules(zeek, tmp_path):
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/.env", b"/.git/HEAD", b"/a/.env", b"/.htpasswd"] * 2)
    script = """
        hook Muster::alarm_received(info: Muster::IncidentInfo, alarm: Muster::Alarm, n: count)
            { Reporter::info(fmt("group of %d", n)); }
    """
    logs = clustered(tmp_path, trace, script, workers=1)
    assert "group of 8" in [row["message"] for row in logs.rows("reporter")]
    assert [row["rules"] for row in logs.closed] == ["env-file,git-directory,htpasswd"]


def test_an_incidents_row_is_current_within_a_minute(zeek, tmp_path):
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/.env"] * 11)
    rows = standalone(zeek, tmp_path, with_heartbeat(trace, range(60))).rows("muster_incident")
    assert [(row["state"], row["alarms"]) for row in rows][:2] == [("open", "1"), ("update", "11")]


def test_each_source_that_is_served_has_a_notice_that_says_so(zeek, tmp_path):
    trace = Trace()
    visit(trace, 0, remote(9), "/gone")
    for number, target in enumerate(SECRETS):
        visit(trace, 1 + number, remote(0), target, 200)
    visit(trace, 20, remote(1), "/.env")
    visit(trace, 21, remote(1), "/.git/HEAD", 200)
    visit(trace, 22, remote(2), "/.git/HEAD", 206)
    visit(trace, 23, remote(3), "/.DS_Store", 200)
    visit(trace, 24, remote(4), "/.env", 200, server="203.0.113.80")
    logs = standalone(zeek, tmp_path, trace)

    served = logs.notices("Served")
    assert [notice["msg"].rpartition("example.com")[2] for notice in served] == SECRETS
    assert logs.rows("notice_alarm") == served
    said = [(n["src"], "answered 2" in n["msg"]) for n in logs.notices("URL")]
    assert sorted(said)[1:4] == [(remote(1), False), (remote(1), True), (remote(2), True)]
    counts = {row["src"]: int(row["served"]) for row in logs.closed}
    assert counts == {remote(n): total for n, total in enumerate((6, 1, 1, 0, 0))}
    assert {n["incident"] for n in served} == {r["id"] for r in logs.closed if r["served"] == "6"}


def test_a_server_that_answers_200_to_everything_serves_nothing(zeek, tmp_path):
    trace = Trace()
    visit(trace, 0, REMOTE, "/.env", 200, server="192.0.2.1", body=PAGE)
    visit(trace, 0, REMOTE, "/?file=../../etc/passwd", 200, server="192.0.2.1", body=PAGE)
    visit(trace, 0, REMOTE, "/wp-config.php", 200, server="192.0.2.1")
    for number, target in enumerate(SECRETS):
        visit(trace, number / 2, REMOTE, target, 200, server="192.0.2.2", body=b"OK")
        visit(trace, number, REMOTE, f"/word{number}", 200, server="192.0.2.3", body=b"OK")
        visit(trace, number, REMOTE, target, 200, server="192.0.2.4", body=b"K=v" * (1 + number))
    visit(trace, 600, REMOTE, "/.env", 200, server="192.0.2.3", body=b"OK")
    visit(trace, 700, REMOTE, "/.git/HEAD", 200, server="192.0.2.3", body=b"ref: refs/heads/a")
    served = standalone(zeek, tmp_path, trace).notices("Served")
    assert [notice["dst"] for notice in served] == ["192.0.2.4"] * 6 + ["192.0.2.3"]
    assert served[-1]["sub"] == "git-directory"


def test_a_forward_proxy_serves_nothing(zeek, tmp_path):
    trace = Trace()
    visit(trace, 0, "192.0.2.10", "http://outside.example/.env", 200, server="192.0.2.1")
    visit(trace, 1, REMOTE, "http://www.example.com/.env", 200, server="192.0.2.2")
    assert [n["dst"] for n in standalone(zeek, tmp_path, trace).notices("Served")] == ["192.0.2.2"]


def test_a_deep_pipeline_keeps_its_statuses(zeek, tmp_path):
    trace = Trace()
    connection = trace.connection(0, REMOTE, SERVER, 80).open()
    connection.request(b"".join(http_request(b"/%d/.env" % n) for n in range(6000)))
    for status in [200] + [404] * 5999:
        connection.reply(http_reply(status))
    logs = standalone(zeek, tmp_path, trace)
    assert [alarm["status"] for alarm in logs.alarms] == ["200"] + ["404"] * 5999
    assert len(logs.notices("Served")) == 1


HTML, TEXT = "Content-Type: text/html", "Content-Type: text/plain"
PASSWD, ACCOUNTS = "?file=../../../../etc/passwd", b"root:x:0:0:root:/root:/bin/bash\n"
ZSTD = b"\x28\xb5\x2f\xfd" + bytes(range(60))
REPLIES = {
    "zstd page": (False, f"/{PASSWD}", [HTML, "Content-Encoding: zstd"], ZSTD),
    "brotli page": (False, "/.env", [HTML, "Content-Encoding: br"], b"\x1b\x03abc"),
    "head of a page": (False, f"/{PASSWD}", [HTML], PAGE, 200, "HEAD"),
    "part of a page": (False, f"/{PASSWD}", [HTML], b"Shop", 206),
    "fragment": (False, f"/{PASSWD}", [HTML], b"Welcome<div>to the shop</div>"),
    "options": (False, "/.env", ["Allow: GET"], b"", 200, "OPTIONS"),
    "image": (False, f"/logo{PASSWD}", ["Content-Type: image/png"], b"\x89PNG\r\n\x1a\n"),
    "static file": (False, f"/robots.txt{PASSWD}", [TEXT], b"User-agent: *\n"),
    "api": (False, f"/api/items{PASSWD}", ["Content-Type: application/json"], b"[1, 2]"),
    "printed by a script": (True, f"/get.php{PASSWD}", [HTML], ACCOUNTS),
    "zstd file": (True, "/.env?a=b", [TEXT, "Content-Encoding: zstd"], ZSTD),
    "json file": (True, "/.docker/config.json?a", ["Content-Type: application/json"], b"{}"),
}


def test_an_ordinary_reply_is_no_leak(zeek, tmp_path):
    trace = Trace()
    visit(trace, 0, REMOTE, "/gone")
    for number, (_, *exchange) in enumerate(REPLIES.values()):
        answered(trace, 1 + number, remote(number), *exchange)
    logs = standalone(zeek, tmp_path, trace)
    served = {row["src"]: row["served"] == "1" for row in logs.closed}
    assert {name: served[remote(n)] for n, name in enumerate(REPLIES)} == {
        name: case[0] for name, case in REPLIES.items()
    }
    listed = json.loads(muster("incidents", logs.directories[0], "--json").stdout)
    assert {row["src"]: row["served"] == 1 for row in listed["incidents"]} == served
