"""Clients that hunt for paths, and the innocent ones that miss too. Each has its own address."""

from itertools import count

import pytest

from support import SCRIPTS
from support.logs import clustered, standalone
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from support.web import ask, visit
from zeek_muster.traffic.synth import Trace

REFERER = ["Referer: http://www.example.com/"]
CRAWLER = ["User-Agent: Mozilla/5.0 (compatible; Examplebot/2.1)"]
PROXY = "203.0.113.1"
TRUST = f"redef Muster::trusted_proxies += {{ {PROXY}/32 }};"


def words(number, form="/word{}", status=404, **options):
    return [(form.format(n), status, options) for n in range(number)]


def interleaved(*lists):
    return [request for group in zip(*lists) for request in group]


HUNTS = {
    "plain": words(25),
    "forbidden": words(25, status=403),
    "redirected": words(25, status=301),
    "scripts in one directory, redirected": words(25, "/a/word{}.php", 302),
    "behind an escaped question mark": words(25, "/%3f/../word{}"),
    "some found": words(20) + words(5, "/found{}", 200),
    "padded with one page": interleaved(words(80), words(80, "/", 200)),
    "as a browser": words(100, headers=REFERER),
    "as a crawler": words(300, headers=CRAWLER),
    "on many servers": [(f"/word{n}", 404, {"server": f"192.0.2.{n + 1}"}) for n in range(25)],
}
INNOCENT = {
    "one path again and again": words(100, "/gone?try={}"),
    "one path on many servers": [("/a", 404, {"server": f"192.0.2.{n + 1}"}) for n in range(15)],
    "sync client": words(100, "/remote.php/dav/files/u/{}") + words(3, "/status.php", 200),
    "other sync client": words(100, "/files/{}", method="PROPFIND"),
    "chat client": words(30, "/api/v4/emoji/{}") + words(20, "/api/v4/posts/{}", 200),
    "crawler on dead links": words(100, "/old/{}.html", headers=CRAWLER),
    "unnamed crawler": interleaved(words(60), words(60, "/page{}", 200), words(60, "/b{}", 304)),
    "successes first": words(50, "/page{}", 200) + words(60),
    "broken page": words(1, "/", 200) + words(200, "/img/{}.png", headers=REFERER),
    "download over a redirect": words(100, "/data/{}.nc", 301),
    "package manager": words(100, "/maven2/a/{0}/a-{0}.pom"),
    "outbound redirects": words(50, status=301, server="203.0.113.80"),
    "challenged": words(50, status=401),
}


@pytest.mark.parametrize("workers", [0, 4])
def test_hunts_are_reported_and_innocent_clients_are_not(zeek, tmp_path, workers):
    trace, names = Trace(), {}
    for number, (name, requests) in enumerate({**HUNTS, **INNOCENT}.items()):
        names[remote(number)] = name
        for step, (target, status, options) in enumerate(requests):
            visit(trace, number + step * 0.02, remote(number), target, status, **options)
    if workers:
        logs = clustered(tmp_path, trace, workers=workers)
    else:
        logs = standalone(zeek, tmp_path, trace)
    assert sorted(names[alarm["src"]] for alarm in logs.alarms) == sorted(HUNTS)
    assert logs.notes == ["Web_Probing"] * len(HUNTS)
    probes = {names[row["src"]]: row["probes"] for row in logs.closed}
    assert (probes["plain"], probes["as a crawler"]) == ("25", "300")


def test_a_slow_hunt_outlasts_a_flood_of_single_misses(zeek, tmp_path):
    trace, others = Trace(), count()
    for minute in range(25):
        visit(trace, minute * 60, REMOTE, f"/word{minute}")
        for _ in range(200):
            visit(trace, minute * 60 + 1, remote(next(others)), "/gone")
    (alarm,) = standalone(zeek, tmp_path, with_heartbeat(trace, range(0, 1500, 10))).alarms
    assert (alarm["src"], alarm["uri"], alarm["technique"]) == (REMOTE, "/word11", "T1595.003")


def test_misses_are_forgotten_after_the_window(zeek, tmp_path):
    trace = Trace()
    for hour in range(30):
        visit(trace, hour * 3600, REMOTE, f"/word{hour}")
    assert standalone(zeek, tmp_path, trace).alarms == []


@pytest.mark.parametrize("opts_in", [False, True])
def test_it_names_the_client_obeys_exemptions_and_blocks_only_on_request(zeek, tmp_path, opts_in):
    (tmp_path / "exempt").write_text(f"{remote(1)} - - urls -\n{remote(2)} - - probing -\n")
    script = f"""@load {SCRIPTS}/respond
        {TRUST}
        redef Muster::exemption_files += {{ "{tmp_path}/exempt" }};
        {"redef Muster::block_notes += { Muster::Web_Probing };" * opts_in}
    """
    trace = Trace()
    connection = trace.connection(0, PROXY, SERVER, 80).open()
    for number in range(25):
        for client in (REMOTE, remote(1), remote(2), remote(10 + number)):
            ask(connection, f"/word{number}", headers=[f"X-Forwarded-For: {client}"])
    logs = standalone(zeek, tmp_path, trace, script)
    assert [(alarm["src"], alarm["proxy"]) for alarm in logs.alarms] == [(REMOTE, PROXY)]
    assert {row["src"] for row in logs.rows("muster_block")} == ({REMOTE} if opts_in else set())


def test_one_page_fetched_again_and_again_excuses_few_misses(zeek, tmp_path):
    trace = Trace()
    for number in range(300):
        visit(trace, number / 10, REMOTE, "/page" if number < 299 else "/other", 200)
    for number in range(90):
        visit(trace, 30 + number / 10, REMOTE, f"/word{number}")
    logs = standalone(zeek, tmp_path, with_heartbeat(trace, range(60)))
    assert [alarm["rule"] for alarm in logs.alarms] == ["missing-paths"]


def test_queries_do_not_use_up_a_sites_known_pages(zeek, tmp_path):
    """A page that was served, and is missing later, is no guess."""
    trace, pages = Trace(), [f"/page{number}" for number in range(15)]
    for number in range(1100):
        visit(trace, number / 100, remote(1), f"/search?q={number}", 200)
    for number, page in enumerate(pages):
        visit(trace, 4000 + number, remote(2), f"{page}?from=mail", 200)
        visit(trace, 4100 + number, REMOTE, page)
    assert standalone(zeek, tmp_path, with_heartbeat(trace, range(0, 4200, 10))).alarms == []


def test_a_rule_for_another_status_does_not_hide_a_prober(zeek, tmp_path):
    rules = tmp_path / "rules"
    rules.write_text("#fields\tname\tpart\thow\tvalue\tstatus\nours\tpath\tprefix\t/word\t200\n")
    trace = Trace()
    for number in range(20):
        visit(trace, number, REMOTE, f"/word{number}")
    script = f'redef Muster::url_rule_files += {{ "{rules}" }};'
    logs = standalone(zeek, tmp_path, with_heartbeat(trace, range(40)), script)
    assert [alarm["rule"] for alarm in logs.alarms] == ["missing-paths"]


def test_a_file_url_behind_another_scheme(zeek, tmp_path):
    trace = Trace()
    visit(trace, 0, REMOTE, "/fetch?u=jar:file:///etc/shadow")
    assert len(standalone(zeek, tmp_path, trace).alarms) == 1
