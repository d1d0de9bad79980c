"""Guessers at real sshd, Postfix and Dovecot, whose log a live cluster follows."""

import json
import re
import sys
from contextlib import ExitStack
from datetime import datetime

import pytest

from support import muster, sizes, wait_for
from support.following import line
from support.login_hosts import RIGHT, TOOLS, route_from, start_servers
from support.logs import RESPOND, would_mail
from support.scans import scattered
from support.web_hosts import WebHosts
from zeek_muster.cluster.process import Child

WRONG = [f"Wrong-pw-{n:04}" for n in range(16)]
ACCOUNTS = [f"user{n:02}" for n in range(40)]
FRAMED, PROBER = "198.19.9.9", "198.19.9.10"

SCRIPT = """
redef Muster::auth_logs += {{ "{home}/auth.log" }};
redef Muster::access_logs += {{ "{home}/access.log" }};
redef Muster::block_notes += {{ Muster::Password_Guessing, Muster::Password_Spraying }};
redef Muster::block_dry_run = T;
redef Muster::max_blocks_per_minute = 1000;
redef Muster::max_mails_per_hour = 100;
redef Muster::state_dir = "{home}/cluster/state";
"""

# Arguments: the service, the source, the account and the password. It sends a mail if it may.
CLIENT = """
import imaplib, smtplib, socket, ssl, sys
service, source, account, password = sys.argv[1:]
context, server = ssl._create_unverified_context(), "192.0.2.25"
class IMAP(imaplib.IMAP4):
    def _create_socket(self, timeout):
        return context.wrap_socket(socket.create_connection((server, 993), 60, (source, 0)))
if service == "imap":
    IMAP().authenticate("PLAIN", lambda _: f"\\0{account}\\0{password}")
else:
    with smtplib.SMTP_SSL(server, context=context, source_address=(source, 0)) as mail:
        mail.ehlo()
        mail.auth("PLAIN", lambda _=None: f"\\0{account}\\0{password}")
        mail.sendmail("ann@example.com", "bob@example.com", "hello")
"""


@pytest.fixture
def hosts(zeek, namespaces, need, tmp_path):
    need(*TOOLS)
    (tmp_path / "auth.log").touch()
    (tmp_path / "access.log").touch()
    with ExitStack() as stack:
        script = RESPOND + SCRIPT.format(home=tmp_path)
        hosts = WebHosts(stack, zeek, tmp_path, "zeromq", workers=2, script=script)
        start_servers(stack, hosts.inside, tmp_path)
        hosts.start = lambda name, *command: stack.enter_context(
            Child([*hosts.outside.prefix, *command], tmp_path / f"{name}.txt")
        )
        hosts.log_in = lambda *words: hosts.start("client", sys.executable, "-c", CLIENT, *words)
        yield hosts


def bans_in(path):
    found = re.findall(r"^(\S+ \S+) .* Ban (\S+)", path.read_text(), re.M)
    return {ip: datetime.strptime(at, "%Y-%m-%d %H:%M:%S,%f").timestamp() for at, ip in found[::-1]}


def blocks_in(logs):
    return {r["src"]: float(r["ts"]) for r in logs.rows("muster_block") if r["reason"] == "block"}


@pytest.mark.parametrize("services", sizes(["ssh"], ["ssh", "imap", "imaps", "smtp", "smtps"]))
def test_hydra_and_sprays(hosts, tmp_path, services):
    kinds = [(s, spray, lucky) for s in services for spray in (0, 1) for lucky in (0, 1)]
    sources, clients = {kind: scattered(number) for number, kind in enumerate(kinds)}, []
    for number, ((service, spray, lucky), source) in enumerate(sources.items()):
        pairs = [f"{name}:{RIGHT}" for name in ACCOUNTS] if spray else [f"ann:{w}" for w in WRONG]
        (tmp_path / f"list{number}").write_text("\n".join(pairs + [f"ann:{RIGHT}"] * lucky))
        target = f"{service}://{route_from(hosts.outside, source, number)}"
        clients.append(
            hosts.start(f"hydra{number}", "hydra", "-I", "-t", "4", "-C", f"list{number}", target)
        )
    (tmp_path / "access.log").write_text(line(PROBER))
    assert all(client.wait(600) is not None for client in clients)
    # Postfix gives up on a Dovecot that delays it, so hydra may miss the right password there.
    said = [(tmp_path / f"hydra{number}.txt").read_text() for number in range(len(kinds))]
    lucky = {source for source, text in zip(sources.values(), said) if f": {RIGHT}" in text}
    assert lucky >= {src for kind, src in sources.items() if kind[2] and "smtp" not in kind[0]}

    live = hosts.live
    wait_for(lambda: len(live.logs.notices("Login_After_Guessing")) >= len(lucky), 30)
    wait_for(lambda: len(blocks_in(live.logs)) > len(sources), 30)
    logs, bans = live.finish(), bans_in(tmp_path / "fail2ban.log")

    assert sorted(row["src"] for row in logs.notices("Password_Guessing")) == sorted(
        sources.values()
    )
    assert blocks_in(logs).keys() == {*sources.values(), PROBER}
    assert would_mail(logs) == ["Muster::Login_After_Guessing"] * len(lucky)
    logins = {row["src"]: row["msg"] for row in logs.notices("Login_After_Guessing")}
    assert logins.keys() == lucky
    for kind, source in sources.items():
        lag = f"{blocks_in(logs)[source] - bans[source]:+.1f} s" if source in bans else "no ban"
        print(kind, "block after fail2ban's ban:", lag, logins.get(source, ""))
        # Postfix names no account unless a mail follows, and hydra sends none.
        assert " as ann after " in logins.get(source, " as ann after ") or "smtp" in kind[0]
    written = b"".join(p.read_bytes() for p in live.cluster.directory.rglob("*") if p.is_file())
    assert b"-pw-" not in written

    (tmp_path / "site.zeek").write_text(SCRIPT.format(home=tmp_path))
    recorded = *logs.directories, tmp_path / "auth.log", tmp_path / "access.log"
    options = "--no-site", "--local", "192.0.2.0/24", "--load", tmp_path / "site.zeek", "--json"
    rehearsed = json.loads(muster("try", *options, *recorded).stdout)
    assert {each["src"] for each in rehearsed["urgent"]} == lucky
    assert {each["prefix"] for each in rehearsed["blocks"]} == {f"{a}/32" for a in blocks_in(logs)}


@pytest.mark.soak
def test_a_spray_from_30_addresses_and_names_that_hold_false_lines(hosts, tmp_path):
    members = [f"203.0.113.{n}" for n in range(100, 130)]
    names = {
        "ssh": f"x from {FRAMED} port 1 ssh2\nx sshd[1] Invalid user x from {FRAMED}",
        "imap": f"x>, method=PLAIN, rip={FRAMED}, lip=192.0.2.25\nimap-login: Login: user=<x",
        "smtp": f"x\nwarning: unknown[{FRAMED}]: SASL LOGIN authentication failed: x",
    }
    clients = [
        hosts.log_in("smtp", each, f"user{n % 5:02}", RIGHT) for n, each in enumerate(members)
    ]
    ssh = "ssh -F none -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    for n in range(12):
        clients += [
            hosts.log_in(way, scattered(1), f"{n}{names[way]}", "x") for way in ("imap", "smtp")
        ]
        user = f"{n}{names['ssh'].splitlines()[n % 2]}"
        clients.append(
            hosts.start(
                "ssh", *ssh.split(), "-b", scattered(2), "-o", f'User="{user}"', "192.0.2.25"
            )
        )
    assert all(client.wait(300) is not None for client in clients)
    live = hosts.live
    wait_for(lambda: len(blocks_in(live.logs).keys() & set(members)) == len(members), 200)
    assert hosts.log_in("smtp", members[0], "ann", RIGHT).wait(60) == 0
    # A member's counter is looked at every 30 s.
    wait_for(lambda: live.logs.notices("Login_After_Guessing"), 90)
    logs = live.finish()
    print("fail2ban's bans:", *bans_in(tmp_path / "fail2ban.log"))
    assert len(logs.notices("Password_Spraying")) == 1
    (login,) = logs.notices("Login_After_Guessing")
    assert login["src"] == members[0] and " over smtp as ann " in login["msg"]
    assert would_mail(logs) == [login["note"]]
    assert FRAMED in (tmp_path / "auth.log").read_text()
    assert {row["src"] for row in logs.alarms} == {*members, scattered(1), scattered(2)}
