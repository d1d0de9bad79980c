"""Password guessing, the login that follows it, and the failures of innocent users."""

from base64 import b64encode
from collections import Counter

import pytest

from support import sizes
from support.logins import FORMS, WAYS, ask, basic, ftp, rdp, wordpress
from support.logs import RESPOND, standalone, would_block, would_mail
from support.scans import HOSTS, HOUR, read, restarting, run_out
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from zeek_muster.traffic.synth import Trace

GUESSING, LOGIN = "Muster::Password_Guessing", "Muster::Login_After_Guessing"


def guess(trace, way, client, number=25, start=0, **options):
    for n in range(number):
        way(trace, start + n * 0.1, client, "admin", f"wrong-{n}", **options)


def by_source(logs, note):
    return {row["src"]: row for row in logs.alarms if row["note"] == note}


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_guessing_and_the_login_that_follows_at_once(zeek, tmp_path, workers):
    trace, lucky, unlucky, sprayers = Trace(), {}, [], []
    for number, (name, way) in enumerate(WAYS.items()):
        lucky[remote(number)] = name
        unlucky.append(remote(100 + number))
        sprayers.append(remote(200 + number))
        guess(trace, way, remote(number), 15)
        way(trace, 1.5, remote(number), "admin", "right", ok=True)
        guess(trace, way, unlucky[-1])
        # A login at a server where it has not failed is no result of its guessing.
        way(trace, 20, unlucky[-1], "admin", "right", ok=True, server=HOSTS[3])
        for n in range(12):
            way(trace, n * 60, sprayers[-1], f"user{n}", "Summer2026")
    logs = read(zeek, tmp_path, run_out(with_heartbeat(trace, range(700)), 700), workers, FORMS)
    guessers, logins = by_source(logs, GUESSING), by_source(logs, LOGIN)
    assert {source: row["rule"] for source, row in guessers.items()} == {
        **dict.fromkeys([*lucky, *unlucky], "many-passwords"),
        **dict.fromkeys(sprayers, "many-accounts"),
    }
    assert {row["technique"] for row in guessers.values()} == {"T1110.001", "T1110.003"}
    assert logins.keys() == lucky.keys() and len(logs.alarms) == len(guessers) + len(logins)
    assert logins[remote(0)]["msg"] == (
        f"{remote(0)} logged in to {SERVER} over ftp as admin after 15 failures"
    )
    assert all(" as admin after 1" in row["msg"] for row in logins.values())
    # SIP's failures came over UDP, which anyone can forge.
    assert Counter(would_mail(logs)) == {LOGIN: len(WAYS) - 1}


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_innocent_failures(zeek, tmp_path, workers):
    trace = Trace()
    for number, way in enumerate(WAYS.values()):
        for login in range(6):
            for typo in range(3):
                way(trace, login * 600 + typo * 8, remote(number), "ann", f"typo-{login}{typo}")
            way(trace, login * 600 + 30, remote(number), "ann", "right", ok=True)
        for n in range(200):
            way(trace, n * 15, remote(100 + number), "camera", "stale", server=HOSTS[n % 20])
            way(trace, n * 15, remote(200 + number), "monitor", "right", ok=True)
            if n % 4 == 0:
                way(trace, n * 15, remote(300 + number), f"user{n}", f"typo-{n}")
            way(trace, n * 15 + 5, remote(300 + number), f"user{n}", "right", ok=True)
    for n in range(100):
        ftp(trace, n, remote(400), "anonymous", f"guest{n}@example.com")
        trace.fetch(n, remote(401), SERVER, [b"/private/"], 401)
        rdp(trace, n * 10, remote(402), size=100)
        rdp(trace, n * 60, remote(403))
    assert not read(zeek, tmp_path, run_out(trace, HOUR), workers, FORMS).alarms


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_a_guess_every_twenty_minutes_with_a_deploy_halfway(zeek, tmp_path, workers):
    run = restarting(zeek, tmp_path, workers)

    def guesses(steps):
        trace = Trace()
        for n in steps:
            ftp(trace, n * 1200, REMOTE, "admin", f"wrong-{n}", server=HOSTS[n % 10])
            with_heartbeat(trace, (n * 1200 + pause for pause in (5, 10, 15)))
        return run(trace)

    assert not guesses(range(9)).alarms
    assert [alarm["note"] for alarm in guesses(range(9, 18)).alarms] == [GUESSING]


def test_a_login_hours_later_and_the_logins_that_say_nothing(zeek, tmp_path):
    trace = with_heartbeat(Trace(), range(0, 3 * HOUR, 20))
    guess(trace, ftp, remote(0))
    basic(trace, 2 * HOUR, remote(0), "admin", "x", ok=True, path="/")
    ftp(trace, 2 * HOUR + 100, remote(0), "root\x1b[2J", "right", ok=True)
    # One of a NAT's users guesses, and the others go on working.
    ftp(trace, 0, remote(1), "ann", "right", ok=True)
    guess(trace, ftp, remote(1), start=10)
    ftp(trace, 100, remote(1), "bob", "right", ok=True)
    # The front page wants no password.
    guess(trace, basic, remote(2))
    basic(trace, 100, remote(2), "admin", "wrong", ok=True, path="/")
    logs = standalone(zeek, tmp_path, trace)
    assert sorted(row["src"] for row in logs.notices("Password_Guessing")) == [
        remote(number) for number in range(3)
    ]
    (login,) = logs.notices("Login_After_Guessing")
    assert login["src"] == remote(0) and " as root_x1b[2j after 25 failures" in login["msg"]


def test_short_connections_count_and_the_alarm_says_so(zeek, tmp_path):
    trace = Trace()
    for n in range(15):
        rdp(trace, n * 2, REMOTE)
    (alarm,) = standalone(zeek, tmp_path, run_out(trace, 0)).alarms
    assert (alarm["rule"], alarm["sub"]) == ("short-connections", "rdp")
    assert "short rdp connections, whose results cannot be seen" in alarm["msg"]


def test_exemptions_blocks_and_who_can_forge_them(zeek, tmp_path):
    (tmp_path / "exemptions").write_text(f"{remote(1)} - - logins -\n")
    script = f"""{RESPOND}
        redef Muster::block_notes += {{ Muster::Password_Guessing }};
        redef Muster::exemption_files += {{ "{tmp_path}/exemptions" }};
        redef Muster::trusted_proxies += {{ 203.0.113.1/32 }};
    """
    browser = ["User-Agent: Mozilla/5.0", "Accept-Language: en", "Accept-Encoding: deflate"]
    trace = Trace()
    guess(trace, ftp, remote(0))
    guess(trace, ftp, remote(1))
    guess(trace, WAYS["sip"], remote(2))
    guess(trace, wordpress, "203.0.113.1", headers=[f"X-Forwarded-For: {remote(3)}"])
    guess(trace, wordpress, remote(4), headers=[*browser, "Origin: http://evil.example"])
    wordpress(trace, 20, remote(4), "admin", "right", ok=True)
    guess(trace, wordpress, remote(5), headers=[*browser, "Origin: http://www.example.com"])
    logs = standalone(zeek, tmp_path, run_out(trace, 0), script)
    assert sorted(by_source(logs, GUESSING)) == [remote(number) for number in (0, 2, 3, 4, 5)]
    assert sorted(would_block(logs)) == [f"{remote(number)}/32" for number in (0, 3, 5)]
    assert logs.notices("Login_After_Guessing") and not would_mail(logs)


def test_any_script_can_report_a_login(zeek, tmp_path):
    script = """
        event connection_rejected(c: connection)
            {
            hook Muster::login_seen(Muster::Login($c=c, $protocol="imap", $succeeded=F,
                $account="ann", $password=c$uid));
            }
    """
    trace = Trace()
    for n in range(10):
        trace.probe(n * 10, REMOTE, SERVER, 143, "refused")
    (alarm,) = standalone(zeek, tmp_path, trace, script).alarms
    assert (alarm["note"], alarm["sub"]) == (GUESSING, "imap")


TRACE_SUFFIXES = ".pcap", ".pcapng", ".trace"


def test_the_logins_in_zeeks_own_traces(zeek, public, tmp_path):
    traces = [path for path in public("zeek-traces").glob("*/*") if path.suffix in TRACE_SUFFIXES]
    found = {
        path.name
        for path in traces
        if by_source(standalone(zeek, tmp_path, path, "redef ignore_checksums = T;"), GUESSING)
    }
    assert len(traces) > 20 and found == {"bruteforce.pcap", "sshguess.pcap"}


def test_guessers_that_share_a_proxys_connection_each_log_in(zeek, tmp_path):
    trace, clients = Trace(), {remote(1), remote(2)}
    connection = trace.connection(0, "203.0.113.2", SERVER, 80).open()
    for client in clients:
        for n in range(20):
            secret = b64encode(b"admin:%d" % n).decode()
            headers = [f"X-Forwarded-For: {client}", f"Authorization: Basic {secret}"]
            ask(connection, "/private/", 200 if n == 19 else 401, headers)
    script = "redef Muster::trusted_proxies += { 203.0.113.2/32 };"
    assert by_source(standalone(zeek, tmp_path, run_out(trace, 1), script), LOGIN).keys() == clients
