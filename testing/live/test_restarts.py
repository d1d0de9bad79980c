"""Deploys and crashes change nothing, and the operator's commands work."""

import random
import time
from collections import Counter

import pytest

from support import SCRIPTS, sizes, wait_for
from support.live import ROWS_PER_WRITE, blocked_in, lines_in, wait_until_equal, write_sendmail
from support.traffic import REMOTE, SERVER, remote, requests_for, sensitive_requests
from zeek_muster.traffic.synth import Trace

BLOCKING = """
redef Muster::block_command = Muster::nft_block + " add";
redef Muster::unblock_command = Muster::nft_block + " delete";
redef Muster::max_blocks_per_minute = 10000;
"""

# Zeek binds its AF_PACKET socket late, and warns of the checksums of what it caught before.
NO_LOOPBACK = 'redef restrict_filters += {["loopback"] = "not net 127.0.0.0/8"};\n'


def listed(site, command, *arguments):
    lines = site.run("zeekctl", f"muster.{command}", *arguments).stdout.splitlines()
    header, *rows = (line.split() for line in lines if not line.startswith(("Hint", "Warn")))
    return [dict(zip(header, row)) for row in rows]


def unanswered_first(sources):
    """Only the first hundred make a request that is grounds for a block."""
    return requests_for([b"/.env"] * 100 + [b"/.DS_Store"] * (sources - 100))


@pytest.mark.parametrize("backend", sizes("broker", "zeromq"))
def test_a_deploy_changes_nothing(site, need, backend, tmp_path):
    need("nft")
    calls, mails, sendmail = tmp_path / "calls", tmp_path / "mails", tmp_path / "sendmail"
    write_sendmail(sendmail, mails, "grep '^Subject'")
    site.install("--skiptests")
    script = BLOCKING.replace("unblock_command = ", f'unblock_command = "echo >>{calls}; " + ')
    site.configure(backend, script="@load muster/respond\n" + script + NO_LOOPBACK)
    site.append("etc/zeekctl.cfg", f"SendMail = {sendmail}\n")
    site.deploy()
    site.wait_for_workers(2)
    served = Trace()
    for number in range(15):
        served.fetch(0, "192.0.2.9", f"192.0.2.{100 + number}", [b"/.env"], 200)
    site.send(served)
    site.send(unanswered_first(999))
    expected = {remote(n) for n in range(100)}
    wait_until_equal(lambda: blocked_in(site.host), expected)
    wait_until_equal(lambda: len(site.logs.ids), 1014)
    wait_until_equal(lambda: len(site.logs.notices()), 116)
    before = {row["src"]: row["id"] for row in listed(site, "incidents")}
    assert len(before) == 1000

    site.run("zeekctl", "stop")
    site.run("zeekctl", "cleanup", "--all")
    site.host.run("nft", "delete", "element", "inet", "muster", "blocked4", f"{{ {remote(0)} }}")
    site.deploy()
    site.deploy()
    site.wait_for_workers(2)
    wait_until_equal(lambda: blocked_in(site.host), expected)
    site.send(served)
    site.send(unanswered_first(999))
    wait_until_equal(lambda: len(site.logs.ids), 1014)
    after = listed(site, "incidents")
    assert {row["src"]: row["id"] for row in after} == before
    assert Counter(row["alarms"] for row in after) == {"2": 999, "30": 1}
    # A lone low alarm gave no notice, and its second does.
    lows = Counter(remote(n) for n in range(100, 999))
    wait_until_equal(lambda: Counter(row["src"] for row in site.logs.notices()), lows)
    assert not calls.exists()
    assert {row["prefix"] for row in listed(site, "blocks")} == {f"{a}/32" for a in expected}
    subject = "Subject: [Zeek] Muster::Sensitive_URL_Served from 192.0.2.9"
    assert Counter(lines_in(mails))[subject] == 10

    site.run("zeekctl", "muster.block", REMOTE, "2h", "seen", "elsewhere")
    site.run("zeekctl", "muster.unblock", remote(1), "a", "partner")
    site.send(unanswered_first(100))
    wait_until_equal(lambda: blocked_in(site.host), expected - {remote(1)} | {REMOTE})
    wait_for(
        lambda: (
            "unblocked"
            in [r["reason"] for r in site.logs.rows("muster_block") if r["action"] == "refuse"]
        )
    )
    by_hand = [r for r in site.logs.rows("muster_block") if r["who"] != "-"]
    assert [(r["action"], r["src"], r["who"], r["why"]) for r in by_hand] == [
        ("block", REMOTE, "root", "seen elsewhere"),
        ("end", remote(1), "root", "a partner"),
    ]
    assert float(by_hand[0]["until"]) - float(by_hand[0]["ts"]) == pytest.approx(7200, abs=1)
    refused = site.run("zeekctl", "muster.block", "192.0.2.9", check=False)
    assert refused.returncode == 1 and "is a local address" in refused.stdout
    assert [
        r["message"] for r in site.logs.rows("reporter") if r["level"] != "Reporter::INFO"
    ] == []

    site.send(sensitive_requests(1))
    site.crash("manager")
    assert site.run("zeekctl", "muster.status", check=False).returncode == 1


SOAK = pytest.mark.soak


@pytest.mark.parametrize("backend", sizes("zeromq", "broker"))
@pytest.mark.parametrize(
    ("kills", "total"),
    [(3, 10_000), pytest.param(20, 100_000, marks=SOAK), pytest.param(100, 100_000, marks=SOAK)],
)
def test_all_but_the_workers_are_killed_together(lab, backend, need, kills, total):
    need("nft")
    script = f"""
        @load {SCRIPTS}/respond
        {BLOCKING}
        redef Muster::state_dir = "muster-state";
        event zeek_init() {{ Option::set("Muster::block_dry_run", F); }}
    """
    live = lab(backend, script=script)
    # Sources begin all through the run, so that any kill can fall on a notice.
    each, trace = total // 1000, Trace()
    for number in range(total // 10):
        trace.fetch(number * 0.01, remote(number * 10 // each), SERVER, [b"/.env"] * 10)
    sender = live.start_sending(trace, len(trace) // (kills * 6))
    dice, victims = random.Random(kills), ("manager", "proxy-1", "proxy-2", "logger-1")
    for _ in range(kills):
        logged = len(live.logs.ids)
        wait_for(lambda before=logged: len(live.logs.ids) > before or not sender.running)
        time.sleep(dice.uniform(0, 2))
        live.kill(*victims)
        for name in reversed(victims):
            live.start(name)
    assert sender.wait(900) == 0
    live.wait_for_alarms(total, 300)
    sources = {remote(n) for n in range(1000)}
    wait_until_equal(lambda: blocked_in(live.network), sources, 120)
    logs = live.finish()

    alarms = Counter()
    for row in logs.rows("muster_incident"):
        alarms[row["src"], row["id"]] = max(alarms[row["src"], row["id"]], int(row["alarms"]))
    assert sorted((source, n) for (source, _), n in alarms.items()) == sorted(
        (s, each) for s in sources
    )
    notices = Counter(notice["src"] for notice in logs.notices())
    repeated = sum(n > 1 for n in notices.values())
    print(f"{repeated} sources got a second notice; {len(logs.ids) - total} rows were repeated")
    assert set(notices) == sources
    assert len({(n["src"], n["ts"], n["incident"]) for n in logs.notices()}) == 1000
    # A source takes its alarms' rows of a write, and one each for its incident and its notice.
    assert repeated <= (10 if kills >= 20 else kills * ROWS_PER_WRITE // (each + 2))
    assert {(a["src"], a["incident"]) for a in logs.alarms} == set(alarms)
    assert blocked_in(live.network) == sources
