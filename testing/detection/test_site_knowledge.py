"""Requests that are judged by what the site has served, and what a prober has found."""

import random

import pytest

from support import sizes
from support.logs import RESPOND, would_block
from support.scans import read, run_out
from support.traffic import SERVER, remote
from support.web import answered, visit
from zeek_muster.traffic.synth import Trace, http_request

REDIRECTING = "192.0.2.81"
JSON = ["Content-Type: application/json"]


def each(form, number, status, **options):
    return [(form.format(n), status, options) for n in range(number)]


def at(status, *targets, **options):
    return [(target, status, options) for target in targets]


OWN_PAGE = "/school/Modules.php?modname=Attendance/Configuration.php"
ROOMS = "/_matrix/client/v3/rooms/{}/state/org.example.setting/"
TOKEN = ["Authorization: Bearer x"]

NOTICED = {
    "limited": each("/s{}.php", 100, 429),
    "misdirected": each("/m{}", 100, 421),
    "by query": each("/?author={}", 45, 404),
    "one file in many places": each("//blog{}/wp-includes/wlwmanifest.xml", 11, 404),
    "spellings": each("/TP{}/public/index.php", 8, 404),
    "port 80 only redirects": each("/phpmyadmin{}/scripts/setup.php", 6, 302, server=REDIRECTING),
    "in a parameter's name": at(200, "/?q=user/password&name[%23post_render][]=passthru"),
    "with a token": each(ROOMS, 100, 404, headers=TOKEN),
}
ONLY_LOGGED = {
    "botnet": at(404, "/wp-login.php"),
    "typo": at(404, "/.com"),
    "no CGI here": at(404, "/cgi-bin/ViewLog.asp"),
    "redirected once": at(302, "/manager/html", server=REDIRECTING),
}
INNOCENT = {
    "crawler": each("/20{:02}", 30, 301, server=REDIRECTING),
    "real pages, limited": each("/page{}.html", 30, 429),
    "API": each("/_matrix/ok{}", 5, 200, headers=TOKEN) + each(ROOMS, 20, 404, headers=TOKEN),
    "own page": at(200, OWN_PAGE, OWN_PAGE, headers=["Referer: http://www.example.com/"]),
}


def ordinary_visits(trace, workers=0):
    """A worker learns from one reply in 32, so a cluster needs more visits to know the pages."""
    for number in range(600):
        visit(trace, number * 0.01, remote(1000 + number % 7), f"/page{number % 30}.html", 200)
    dice = random.Random(1)
    for number in range(6000 * workers):
        page = f"/page{dice.randrange(30)}.html"
        visit(trace, dice.uniform(0, 6), remote(2000 + number), page, 200)
    return trace


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_probers_and_visitors(zeek, tmp_path, workers):
    trace, names = ordinary_visits(Trace(), workers), {}
    for number, (name, requests) in enumerate({**NOTICED, **ONLY_LOGGED, **INNOCENT}.items()):
        names[remote(number)] = name
        for step, (target, status, options) in enumerate(requests):
            visit(trace, 10 + number + step * 0.02, remote(number), target, status, **options)
    names[remote(99)] = "hung up on"
    for step in range(100):
        connection = trace.connection(10 + step * 0.02, remote(99), SERVER, 80).open()
        connection.request(http_request(b"/w%d" % step)).server(0x11).client(0x11)
    logs = read(zeek, tmp_path, run_out(trace, 0), workers, RESPOND)
    noticed = {*NOTICED, "hung up on"}
    assert {names[row["src"]] for row in logs.notices()} == noticed
    assert {names[row["src"]] for row in logs.incidents} == {*noticed, *ONLY_LOGGED}
    assert would_block(logs) == [f"{remote(6)}/32"]


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_what_a_source_gets_while_it_is_guessing(zeek, tmp_path, workers):
    trace = ordinary_visits(Trace(), workers)
    secret = b'{"token": "x"}'
    answered(trace, 7, remote(2), "/api/token", JSON, secret)
    for step, target in enumerate(("/old/.claude.json", "/.claude/settings.local.json")):
        visit(trace, 20 + step, remote(0), target, 404)
    answered(trace, 22, remote(0), "/.claude/.credentials.json", JSON, secret)
    answered(trace, 22, remote(0), "/api/token", JSON, secret)
    for step in range(40):
        visit(trace, 20 + step * 0.01, remote(1), f"/word{step}", 404)
    for target in ("/old-admin/", "/page1.html", "/"):
        visit(trace, 21, remote(1), target, 200)
    logs = read(zeek, tmp_path, run_out(trace, 0), workers)
    (served,) = logs.notices("Sensitive_URL_Served")
    assert served["src"] == remote(0) and served["msg"].endswith("/.claude/.credentials.json")
    assert {row["src"]: row["found"] for row in logs.incidents} == {
        remote(0): "/.claude/.credentials.json",
        remote(1): "/old-admin/",
    }


def test_a_low_alarm_names_the_first_telling_miss(zeek, tmp_path):
    trace, targets = ordinary_visits(Trace()), ("/wp-login.php", "/cgi-bin/ViewLog.asp")
    for number in range(20):
        for step, target in enumerate(targets):
            visit(trace, 10 + step, remote(number), f"/{number}{target}", 404)
    logs = read(zeek, tmp_path, run_out(trace, 0), 0)
    assert sorted(row["uri"] for row in logs.alarms) == sorted(
        f"/{number}{targets[0]}" for number in range(20)
    )
