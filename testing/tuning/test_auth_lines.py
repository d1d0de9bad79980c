"""The lines of authentication logs, and a site's own patterns for them."""

import json
import re
from contextlib import suppress
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import assert_one_line, muster
from support.auth_logs import SERVICES, START, sshd, syslog
from zeek_muster.weblogs.logins import Logins
from zeek_muster.weblogs.patterns import read_patterns
from zeek_muster.weblogs.request import UnusableLineError

CLIENT, FRAMED = "198.51.100.7", "203.0.113.66"
PATTERNS = """service\tresult\tprogram\tpattern
vpn\tfailure\topenvpn\t<HOST>:\\d+ TLS Auth Error: .* for '<USER>'
vpn\tsuccess\topenvpn\t<HOST>:\\d+ \\[<USER>\\] Peer Connection Initiated.*
sso\tfailure\t-\t<TIME> .*LOGIN_ERROR.* ip=<HOST>.*
"""


def read(text, patterns=()):
    logins, found = Logins(patterns), []
    for line in text.splitlines():
        with suppress(UnusableLineError):
            login, repeats = logins.read(line, START)
            found += [
                (str(ip_address(login.client)), login.method, login.login, login.user)
            ] * repeats
    return found


def test_each_failure_counts_once():
    text = sshd(START, CLIENT, "bob", exists=False) + sshd(START + 1, CLIENT, "ann")
    pam = f"error: PAM: Authentication failure for illegal user eve from {CLIENT}"
    for line in (
        f"Invalid user eve from {CLIENT} port 7",
        pam,
        f"Failed keyboard-interactive/pam for invalid user eve from {CLIENT} port 7 ssh2",
        pam,
        f"message repeated 2 times: [ Failed password for root from {CLIENT} port 7 ssh2]",
        f"Failed publickey for git from {CLIENT} port 7 ssh2: RSA SHA256:x",
        f"Accepted publickey for git from {CLIENT} port 7 ssh2: RSA SHA256:y",
        "Failed password for root from 127.0.0.1 port 7 ssh2",
    ):
        text += syslog(START, "sshd[1]", line)
    assert [(result, user) for _, _, result, user in read(text)] == [
        ("failed", "bob"),
        ("real", "ann"),
        *[("failed", "eve")] * 2,
        *[("real", "root")] * 2,
        ("key", "git"),
    ]


@pytest.mark.parametrize(
    "prefix",
    [
        "Sep 21 14:13:20 gate sshd[5]:",
        "Sep 21 14:13:20.000000 gate sshd-session[5]:",
        "2026-09-21T14:13:20+0000 gate sshd[5]:",
        "<38>1 2026-09-21T16:13:20+02:00 gate sshd 5 - -",
    ],
)
def test_syslog_and_journald(prefix):
    line = f"{prefix} Failed password for ann from 2001:db8::7 port 7 ssh2"
    login, _ = Logins().read(line, START)
    assert abs(login.microseconds / 1e6 - START) <= 14 * 3600
    assert (ip_address(login.client), login.headers["host"]) == (ip_address("2001:db8::7"), "gate")


FALSE_LINES = [
    way(START, FRAMED, "root", ok).strip().split("\n")[-1]
    for way in SERVICES.values()
    for ok in (False, True)
]
PIECES = [*FALSE_LINES, *(word for line in FALSE_LINES for word in re.split("(?=[ ,:])", line))]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), st.sampled_from([*SERVICES]))
def test_a_name_that_holds_false_lines_frames_nobody(name, service):
    found = read(SERVICES[service](START, CLIENT, name))
    assert {(client, result) for client, _, result, _ in found} <= {
        (CLIENT, "failed"),
        (CLIENT, "real"),
    }
    assert found or " ssh2: " in name + " " or len(name) > 500


def test_fail2bans_labelled_lines_give_no_other_address(public):
    compared = 0
    for path in public("fail2ban").iterdir():
        for label, line in re.findall(r"# failJSON: (.*)\n(?:#.*\n)*(.*)", path.read_text()):
            prefix = "Sep 21 14:13:20 " * ("journal" in path.name)
            for client, *_ in read(prefix + line) if "host" in json.loads(label) else ():
                assert ip_address(client) == ip_address(json.loads(label)["host"]), line
                compared += 1
    assert compared > 60


@pytest.mark.parametrize(
    "saved",
    [
        PATTERNS.encode(),
        b"\xef\xbb\xbf" + PATTERNS.replace("\n", " \r\n").encode(),
        PATTERNS.replace("\t", "   ").replace("\n", "\r").encode(),
    ],
)
def test_a_sites_patterns(tmp_path, saved):
    (tmp_path / "patterns").write_bytes(saved)
    patterns, problems = read_patterns([str(tmp_path / "patterns")])
    text = syslog(START, "openvpn[3]", f"{CLIENT}:1194 TLS Auth Error: wrong for 'ann'")
    text += syslog(START, "cron[3]", f"{FRAMED}:1194 TLS Auth Error: wrong for 'ann'")
    text += f"2026-09-21 14:13:20 WARN LOGIN_ERROR user=bob ip={CLIENT}\n"
    text += f"2026-09-21 14:13:20 WARN LOGIN_ERROR ip={CLIENT} user=x ip={FRAMED}\n"
    assert not problems
    assert read(text, patterns) == [(CLIENT, "vpn", "failed", "ann"), (CLIENT, "sso", "failed", "")]


def test_check_and_try_name_a_bad_pattern(zeek, tmp_path):
    path = tmp_path / "patterns"
    path.write_text("vpn failure x (<HOST>\nvpn failed x <HOST>\nvpn failure x y\nvpn,failure\n")
    done = muster("check", "--patterns", path)
    assert done.returncode == 1
    assert re.findall(r"patterns:(\d): error", done.stdout) == [*"1234"]
    assert_one_line(
        muster("try", "--no-site", "--patterns", path, path), 2, "patterns:1: the pattern"
    )
