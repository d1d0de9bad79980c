"""Guessers, sprays and innocent users, by the servers' own logs."""

import json
import random
import time
from collections import Counter

import pytest

from support import muster
from support.auth_logs import SERVICES, START, dovecot, sshd
from support.logs import priorities, would_block, would_mail
from support.scans import HOUR, scattered
from support.traffic import remote

GUESSING, SPRAYING, LOGIN = "Password_Guessing", "Password_Spraying", "Login_After_Guessing"


@pytest.fixture
def alarms_in(zeek, tmp_path):
    """By note: the sources. Each login is a time, a way to log it, and that way's arguments."""

    def run(logins):
        lines = (way(START + at, *rest) for at, way, *rest in sorted(logins, key=lambda x: x[0]))
        (tmp_path / "auth.log").write_text("".join(lines))
        done = muster(
            "try", "--no-site", "--local", "192.0.2.0/24", "--json", tmp_path / "auth.log"
        )
        assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
        found = {}
        for alarm in json.loads(done.stdout)["alarms"]:
            note = "member" if alarm["rule"] == "member" else alarm["note"].removeprefix("Muster::")
            found.setdefault(note, []).append(alarm["src"])
        return {note: sorted(sources) for note, sources in found.items()}

    return run


def test_guessers_at_each_service(alarms_in):
    logins, lucky, others = [], [], []
    for number, way in enumerate(SERVICES.values()):
        sprayer, hydra, slow, elsewhere = (scattered(4 * number + n) for n in range(4))
        logins += [(n * 600, way, sprayer, f"user{n:02}") for n in range(40)]
        logins += [(n * 1.5, way, each, "admin") for n in range(25) for each in (hydra, elsewhere)]
        logins += [(n * HOUR, way, slow, "ann", False, f"host{n}") for n in range(10)]
        logins += [(40 * 600, way, sprayer, "user40", True), (38, way, hydra, "admin", True)]
        logins += [(10 * HOUR, way, slow, "ann", True, "host3")]
        logins += [(38, way, elsewhere, "admin", True, "other")]
        lucky += [sprayer, hydra, slow]
        others.append(elsewhere)
    assert alarms_in(logins) == {GUESSING: sorted(lucky + others), LOGIN: sorted(lucky)}


def test_runs_that_end_in_no_login(alarms_in):
    runs = list(enumerate([*SERVICES.values()] * 7))
    logins = [
        (run + n * (1 + run), way, scattered(run), f"user{run}-{n}")
        for run, way in runs
        for n in range(12 + run)
    ]
    logins += [(at, way, "203.0.113.1", "ann", True) for at, way in runs]
    assert alarms_in(logins) == {GUESSING: sorted(scattered(run) for run, _ in runs)}


def test_a_login_after_a_pause_and_one_more_failure(alarms_in):
    logins = [(n, sshd, remote(0), f"user{n}") for n in range(25)]
    logins += [(2 * HOUR, sshd, remote(0), "ann"), (2 * HOUR + 2, sshd, remote(0), "ann", True)]
    assert alarms_in(logins)[LOGIN] == [remote(0)]


def test_a_spray_from_one_prefix_and_the_login_of_a_member(alarms_in):
    members = [f"203.0.113.{n}" for n in range(100, 130)]
    logins = [(n * 20, dovecot, member, f"user{n}") for n, member in enumerate(members)]
    logins += [(HOUR, dovecot, members[0], "ann", True), (HOUR, dovecot, members[-1], "bob", True)]
    logins += [(HOUR, dovecot, "203.0.113.200", "eve", True), (2 * HOUR, sshd, remote(0), "x")]
    found = alarms_in(logins)
    assert len(found.pop(SPRAYING)) == 1
    assert set(found.pop("member")) <= set(members)
    assert found == {LOGIN: [members[0], members[-1]]}


def test_a_spray_at_a_real_account_but_none_at_root(alarms_in):
    logins = [(0, dovecot, "192.0.2.9", "ann", True)]
    for n in range(300):
        logins += [(n * 30, sshd, scattered(n), "root"), (n * 30, dovecot, scattered(n), "sales")]
    assert not alarms_in(logins)
    logins += [(100 + n * 30, dovecot, scattered(400 + n), "ann") for n in range(12)]
    found = alarms_in(logins)
    assert len(found[SPRAYING]) == 1 and found.keys() == {SPRAYING, "member"}


def test_typos_in_one_prefix_and_stale_passwords_are_silent(alarms_in):
    logins = []
    for n in range(100):
        logins += [(n * 60 + t, dovecot, f"203.0.113.{n}", f"user{n}", t == 8) for t in (0, 4, 8)]
        logins += [(n * 300 + t / 10, dovecot, remote(0), "phone") for t in range(4)]
        logins += [(n * 60, sshd, "192.0.2.9", "backup")]
    assert not alarms_in([*logins, (100 * 300, dovecot, remote(0), "phone", True)])


@pytest.mark.parametrize("guesses", [0, 30])
def test_a_nat_of_5000_users(alarms_in, guesses):
    dice, logins = random.Random(1), []
    for n in range(5000):
        at, slip = n * 5, dice.random()
        logins += [(at, dovecot, remote(0), f"user{n}")] * (slip < 0.1)
        logins += [(at, dovecot, remote(0), f"usr{n}")] * (slip > 0.99)
        logins.append((at + 6, dovecot, remote(0), f"user{n}", True))
    logins += [(10_000 + n * 2, dovecot, remote(0), "boss") for n in range(guesses)]
    assert alarms_in(logins) == ({GUESSING: [remote(0)]} if guesses else {})


def test_a_followed_log_gives_priorities_mail_and_blocks(following, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "auth").touch()
    live = following(
        f"""redef Muster::access_logs = {{}};
        redef Muster::auth_logs += {{ "{tmp_path}/logs/auth" }};
        redef Muster::block_notes += {{ Muster::Password_Guessing }};"""
    )
    start, text = time.time() - 200, ""
    for n in range(40):
        text += sshd(start + n, remote(0), f"user{n}", exists=False)
        text += sshd(start + n, "192.0.2.8", f"user{n}") + sshd(start + 4 * n, "192.0.2.9", "job")
    text += sshd(start + 41, remote(0), "ann", True) + sshd(start + 160, "192.0.2.9", "job", True)
    live.write("auth", text)
    logs = live.finish()
    assert priorities(logs) == {remote(0): "urgent", "192.0.2.8": "urgent", "192.0.2.9": "review"}
    assert would_block(logs) == [f"{remote(0)}/32"]
    assert Counter(would_mail(logs)) == {f"Muster::{GUESSING}": 1, f"Muster::{LOGIN}": 1}
    mailed = next(row["msg"] for row in logs.notices(LOGIN) if row["src"] == remote(0))
    assert mailed == f"{remote(0)} logged in to gate over ssh as ann after 40 failures"
