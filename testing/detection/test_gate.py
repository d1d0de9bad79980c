"""What may page and what may block, by who is responsible and by what was seen."""

import random
import struct

import pytest

from support.logins import post, sip
from support.logs import RESPOND, priorities, refusals, standalone, would_block, would_mail
from support.scans import run_out
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from support.tunnels import tunnelled
from support.web import answered, visit
from zeek_muster.traffic.synth import Trace

DESKTOP, OUTSIDE = "192.0.2.10", "203.0.113.80"
SURE = {None, "handshake", "proxy"}
EVIDENCE = [*sorted(SURE - {None}), None, "relay", "browser", "unconfirmed", "tunnel", "hearsay"]
BUILT_IN = "Sensitive_URL", "Web_Probing", "Password_Guessing", "Login_After_Guessing"
NOTES = [*(f"Muster::{note}" for note in BUILT_IN), "Own"]
EAGER = f"""{RESPOND}
    redef enum Notice::Type += {{ Own }};
    redef Muster::block_notes += {{ {", ".join(NOTES)} }};
    redef Muster::block_local_sources = T;
    redef Muster::max_blocks_per_minute = 10000;
    redef Muster::max_mails_per_hour = 1000;
"""


def random_alarm(dice, src):
    alarm = {"note": dice.choice(NOTES), "src": src, "evidence": dice.choice(EVIDENCE)}
    alarm["severity"] = dice.choice([None, "low", "medium", "high"])
    alarm["dst"] = dice.choice([None, SERVER, OUTSIDE])
    return {**alarm, "uid": dice.choice([None, "C1"])}


def as_script(alarm):
    fields = [f"$note={alarm['note']}"]
    fields += [f"${name}={alarm[name]}" for name in ("src", "dst") if alarm[name]]
    fields += [f'${n}="{alarm[n]}"' for n in ("evidence", "severity", "uid") if alarm[n]]
    return f"Muster::raise(Muster::Alarm({', '.join(fields)}));"


def refusal_of(alarm):
    if alarm["evidence"] not in SURE:
        return alarm["evidence"]
    return "low-severity" if alarm["severity"] == "low" and alarm["note"] in NOTES[:2] else None


def is_a_page(alarm):
    is_attack = alarm["note"] == NOTES[2] or (alarm["note"] in NOTES[:2] and alarm["dst"] == SERVER)
    is_grave = alarm["note"] == NOTES[3] or (alarm["src"].startswith("192.0.2.") and is_attack)
    return is_grave and alarm["evidence"] in SURE and alarm["severity"] != "low"


@pytest.mark.parametrize("seed", [1, 2])
def test_random_sequences_of_alarms(zeek, tmp_path, seed):
    dice = random.Random(seed)
    sources = [*(remote(n) for n in range(250)), *(f"192.0.2.{n}" for n in range(1, 250))]
    alarms = [random_alarm(dice, src) for src in sources for _ in range(dice.randint(1, 4))]
    dice.shuffle(alarms)
    script = f"event go() {{ {' '.join(map(as_script, alarms))} }}"
    script += "event network_time_init() { schedule 2sec { go() }; }"
    logs = standalone(zeek, tmp_path, with_heartbeat(Trace(), range(9)), EAGER + script)
    blocked, refused = set(), set()
    for alarm in alarms:
        if not refusal_of(alarm):
            blocked.add(alarm["src"])
        elif alarm["src"] not in blocked:
            refused.add((alarm["src"], refusal_of(alarm)))
    assert sorted(would_block(logs)) == sorted(f"{src}/32" for src in blocked)
    assert set(refusals(logs)) == refused
    paged = {alarm["src"] for alarm in alarms if is_a_page(alarm)}
    assert {src for src, priority in priorities(logs).items() if priority == "urgent"} == paged
    assert {row["src"] for row in logs.rows("notice") if "EMAIL" in row["actions"]} == paged
    assert 50 < len(paged) < len(blocked) < len(sources) and len(refused) > 100


def test_datagrams_from_outside_make_no_local_host_a_guesser(zeek, tmp_path):
    trace, end = Trace(), "CSeq: 1 REGISTER\r\nContent-Length: 0\r\n\r\n"
    for number in range(12):
        request = f'REGISTER sip:a SIP/2.0\r\nAuthorization: Digest username="u{number}"\r\n{end}'
        for text in (request, f"SIP/2.0 403 Forbidden\r\n{end}"):
            trace.datagram(number, REMOTE, DESKTOP, (5060, 40000 + number), text.encode())
    assert standalone(zeek, tmp_path, run_out(trace, 12)).alarms == []


def test_a_login_over_udp_blocks_nobody(zeek, tmp_path):
    trace = Trace()
    for number in range(16):
        sip(trace, number / 10, REMOTE, f"user{number}", "", ok=number == 15)
    logs = standalone(zeek, tmp_path, run_out(trace, 2), EAGER)
    assert len(logs.alarms) == 2 and would_block(logs) == would_mail(logs) == []
    assert refusals(logs) == [(REMOTE, "unconfirmed")] * 2


def radius(trace, at, gateway, name):
    ports, attribute = (trace.client_port(), 1812), bytes([1, 2 + len(name)]) + name.encode()
    request = struct.pack(">BBH", 1, 7, 20 + len(attribute)) + bytes(16) + attribute
    trace.datagram(at, gateway, SERVER, ports, request)
    trace.datagram(
        at + 0.01, SERVER, gateway, ports[::-1], struct.pack(">BBH", 3, 7, 20) + bytes(16)
    )


def test_a_local_host_is_urgent_only_for_its_own_attacks(zeek, tmp_path):
    trace, led = Trace(), ["User-Agent: Mozilla/5.0", "Origin: http://www.example.com"]
    led += ["Accept-Language: en", "Accept-Encoding: gzip, deflate"]
    visit(trace, 0, DESKTOP, "/.env", server=OUTSIDE)
    visit(trace, 0, "192.0.2.13", "/.env", headers=[f"X-Forwarded-For: {REMOTE}"])
    visit(trace, 0, "192.0.2.14", "/.env")
    for n in range(12):
        radius(trace, n, "192.0.2.11", f"stranger{n}")
        post(trace, n, "192.0.2.12", OUTSIDE, "/wp-login.php", f"log=a&pwd={n}", 200, "", led)
    logs = standalone(zeek, tmp_path, run_out(trace, 12))
    assert priorities(logs) == {
        f"192.0.2.{n}": "review" if n < 14 else "urgent" for n in range(10, 15)
    }
    assert would_mail(logs) == ["Muster::Sensitive_URL"]


def test_a_weak_first_alarm_holds_down_no_later_one(zeek, tmp_path):
    trace = Trace()
    visit(trace, 0, DESKTOP, "/.env", headers=["User-Agent: Mozilla/5.0", "Origin: null"])
    visit(trace, 5, DESKTOP, "/.env")
    logs = standalone(zeek, tmp_path, trace)
    assert priorities(logs) == {DESKTOP: "urgent"} and len(would_mail(logs)) == 1


@pytest.mark.parametrize("again", [0, 2, 3], ids=["SYN", "ACK", "request"])
def test_a_packet_sent_once_more_in_a_tunnel_mutes_nothing(zeek, tmp_path, again):
    plain, trace = Trace(), Trace()
    plain.fetch(0, REMOTE, SERVER, [b"/.env"], 200)
    copies = tunnelled(plain, "ip-in-ip", REMOTE).packets()
    trace.extend([*plain.packets(), copies[again]])
    logs = standalone(zeek, tmp_path, with_heartbeat(trace, range(20)), RESPOND)
    assert would_block(logs) == [f"{REMOTE}/32"]
    assert would_mail(logs) == ["Muster::Sensitive_URL_Served"]


def test_a_json_catch_all_serves_nothing(zeek, tmp_path):
    trace = Trace()
    visit(trace, 0, REMOTE, "/api/gone")
    for number, target in enumerate(("/.env", "/.git/config", "/backup.sql")):
        body = b'{"message": "no route for %s"}' % target.encode()
        answered(
            trace, 100 * number, remote(number), target, ["Content-Type: application/json"], body
        )
    logs = standalone(zeek, tmp_path, with_heartbeat(trace, range(220)))
    assert len(logs.alarms) == 3 and "urgent" not in priorities(logs).values()


def test_a_full_table_gives_up_an_urgent_incident_last(zeek, tmp_path):
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/.env"], 200)
    for number in range(200):
        trace.fetch(10 + number, remote(number), SERVER, [b"/.htpasswd"] * 3)
    logs = standalone(zeek, tmp_path, trace, "redef Muster::max_incidents = 20;")
    assert [row["reason"] for row in logs.closed if row["src"] == REMOTE] == ["shutdown"]


def test_an_address_of_the_intel_framework_blocks_once_it_has_connected(zeek, tmp_path):
    script = f"""{RESPOND}
        @load frameworks/intel/seen
        @load frameworks/intel/do_notice
        redef Muster::adopted_notices += {{ Intel::Notice }};
        redef Muster::block_notes += {{ Intel::Notice }};
        event zeek_init() {{
            for ( host in set("{remote(0)}", "{remote(1)}") )
                Intel::insert([$indicator=host, $indicator_type=Intel::ADDR,
                    $meta=[$source="test", $do_notice=T]]);
        }}"""
    trace = Trace()
    trace.connection(1, remote(0), SERVER, 443).open().request(b"hello").reply(b"hello").close()
    trace.probe(1, remote(1), SERVER, 443, "half-open")
    logs = standalone(zeek, tmp_path, with_heartbeat(trace, range(20)), script)
    assert would_block(logs) == [f"{remote(0)}/32"]
    assert refusals(logs) == [(remote(1), "unconfirmed")] and len(logs.rows("intel")) == 2
