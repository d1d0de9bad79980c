"""Whoever sends a tunnel's packets can make up all that is in them."""

import pytest

from support.logs import RESPOND, standalone, would_block, would_mail
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from support.tunnels import KINDS, RECEIVER, SENDER, SENDER6, tunnelled
from zeek_muster.traffic.synth import Trace

VICTIM6, SERVER6 = "2001:db8:7::7", "2001:db8:ffff::80"

# Every detector blocks and mails, and so do a site's own, with and without a connection.
EAGER = (
    RESPOND
    + """
    redef Site::local_nets += { [2001:db8:ffff::]/48 };
    redef enum Notice::Type += { Own, Adopted, Adopted_Later };
    redef Muster::adopted_notices += { Adopted, Adopted_Later };
    const all = set(Muster::Sensitive_URL, Muster::Web_Probing, Muster::Port_Scan, Own, Adopted,
        Adopted_Later);
    redef Muster::block_notes += all;
    redef Notice::emailed_types += all;
    event later(src: addr) { NOTICE([$note=Adopted_Later, $src=src, $msg="later"]); }
    event http_reply(c: connection, version: string, code: count, reason: string)
        {
        Muster::raise(Muster::Alarm($note=Own, $src=c$id$orig_h));
        NOTICE([$note=Adopted, $conn=c, $msg="now"]);
        schedule 1sec { later(c$id$orig_h) };
        }
    """
)


def attacks(client=REMOTE, server=SERVER):
    trace = Trace()
    trace.fetch(0, client, server, [b"/.env"], 200)
    trace.fetch(1, client, server, [b"/word%d" % n for n in range(30)])
    for port in range(1000, 1300):
        trace.probe(2, client, server, port, "refused")
        trace.probe(2, server, client, port, "refused")
    return trace


def read(zeek, tmp_path, trace, script=""):
    return standalone(zeek, tmp_path, with_heartbeat(trace, range(40)), EAGER + script)


@pytest.mark.parametrize("kind", KINDS)
def test_a_made_up_exchange_blocks_nobody_and_mails_nothing(zeek, tmp_path, kind):
    victim, server = (VICTIM6, SERVER6) if kind in ("teredo", "ayiya") else (REMOTE, SERVER)
    logs = read(zeek, tmp_path, tunnelled(attacks(victim, server), kind))
    assert (would_block(logs), would_mail(logs), logs.notices("Served")) == ([], [], [])
    sender = SENDER6 if kind == "ip-in-ipv6" else SENDER
    assert {(a["note"], a["src"], a["evidence"], a["claimed"]) for a in logs.alarms} == {
        (note, sender, "tunnel", victim)
        for note in ("Muster::Sensitive_URL", "Own", "Adopted", "Adopted_Later")
    }


def trusting(prefix):
    return f"redef Muster::trusted_tunnels += {{ {prefix} }};"


@pytest.mark.parametrize("kind", ["erspan2", "vxlan"])
def test_a_trusted_tunnel_is_like_the_wire(zeek, tmp_path, kind):
    plain = read(zeek, tmp_path, attacks())
    logs = read(zeek, tmp_path, tunnelled(attacks(), kind), trusting(f"{SENDER}/32"))
    assert would_block(logs) == would_block(plain) == [f"{REMOTE}/32"]
    assert sorted(would_mail(logs)) == sorted(would_mail(plain))
    assert {"Muster::Sensitive_URL_Served", "Muster::Web_Probing"} <= set(would_mail(logs))


def one_request():
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/.env"], 200)
    return trace


MIRROR = "203.0.113.253"
TRICKS = {
    "inside a mirror": (
        lambda: tunnelled(tunnelled(one_request(), "vxlan"), "erspan2", MIRROR),
        "0.0.0.0/0",
    ),
    "to a trusted address": (lambda: tunnelled(one_request(), "gre"), f"{RECEIVER}/32"),
    "turned round": (
        lambda: tunnelled(one_request(), "vxlan", ports=(4789, 50000)),
        f"{RECEIVER}/32",
    ),
    "only the handshake": (
        lambda: tunnelled(one_request(), "gre", chosen=lambda n: n < 3),
        f"{MIRROR}/32",
    ),
    "only the server": (
        lambda: tunnelled(one_request(), "gre", chosen=lambda n: n in (1, 4)),
        f"{MIRROR}/32",
    ),
}


@pytest.mark.parametrize("trick", TRICKS)
def test_a_stranger_cannot_borrow_trust(zeek, tmp_path, trick):
    trace, trusted = TRICKS[trick]
    logs = read(zeek, tmp_path, trace(), trusting(trusted))
    assert (would_block(logs), would_mail(logs)) == ([], [])
    assert {alarm["src"] for alarm in logs.alarms} == {SENDER}


def test_a_tunnel_does_not_use_up_the_mail_for_a_real_attack(zeek, tmp_path):
    trace = tunnelled(one_request(), "gre")
    trace.fetch(5, SENDER, SERVER, [b"/.env"])
    logs = read(zeek, tmp_path, trace)
    assert would_mail(logs).count("Muster::Sensitive_URL") == 1
    assert would_block(logs) == [f"{SENDER}/32"]


@pytest.mark.parametrize("kind", ["erspan2", "vxlan"])
def test_a_mirror_that_is_not_trusted_gets_a_health_notice(zeek, tmp_path, kind):
    trace = Trace()
    for number in range(60):
        trace.fetch(number / 10, remote(number), SERVER, [b"/"], 200)
    (notice,) = standalone(zeek, tmp_path, tunnelled(trace, kind, MIRROR)).notices()
    assert notice["note"] == "Muster::Untrusted_Tunnel"
    assert MIRROR in notice["msg"] and "trusted_tunnels" in notice["msg"]
    logs = standalone(zeek, tmp_path, tunnelled(trace, kind, MIRROR), trusting(f"{MIRROR}/32"))
    assert logs.notices() == []
