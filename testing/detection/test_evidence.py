"""Translated addresses, browsers, forged handshakes, and what a site's own policy has stopped."""

import pytest

from support.logs import RESPOND, standalone, would_block, would_mail
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from support.web import visit
from zeek_muster.capture.build import ACK, RST, SYN
from zeek_muster.traffic.synth import Trace, http_request

SERVER6 = "2001:db8:ffff::80"
LOCAL6 = "redef Site::local_nets += { [2001:db8:ffff::]/48 };"


@pytest.mark.parametrize(
    "form",
    [
        "64:ff9b::c612:%x",
        "64:ff9b:1::c612:%x",
        "2001:db8:64::c612:%x",
        "2001:0:cb00:7101:0:63bf:39ed:%x",
        "2001:db8:5::5efe:c612:%x",
        "2001:db8:ffff:1:1:2:3:%x",
    ],
    ids=["nat64", "local-use", "own-prefix", "teredo", "isatap", "lan"],
)
def test_hosts_that_share_a_64_are_sources_of_their_own(zeek, tmp_path, form):
    trace = Trace()
    for number in (2, 3):
        trace.fetch(number, form % number, SERVER6, [b"/.env"])
    logs = standalone(
        zeek, tmp_path, trace, RESPOND + LOCAL6 + "redef Muster::block_local_sources = T;"
    )
    assert would_block(logs) == [f"{form % number}/128" for number in (2, 3)]
    assert [row["alarms"] for row in logs.closed] == ["1", "1"]


def test_a_translated_address_is_protected_like_its_ipv4_host(zeek, tmp_path):
    (tmp_path / "exempt").write_text(f"{remote(0)}\n")
    script = f"""{RESPOND}{LOCAL6}
        redef Muster::translation_prefixes += {{ [2001:db8:ffff:64::]/96 }};
        redef Muster::exemption_files += {{ "{tmp_path}/exempt" }};
        redef Muster::never_block += {{ {remote(1)}/32 }};
    """
    trace = Trace()
    for number, host in enumerate((remote(0), remote(1), remote(2), "192.0.2.9")):
        trace.fetch(number, f"2001:db8:ffff:64::{host}", SERVER6, [b"/.env"])
    logs = standalone(zeek, tmp_path, trace, script)
    assert [row["reason"] for row in logs.rows("muster_block")][:3] == [
        "never-block",
        "block",
        "local",
    ]
    assert sorted(row["side"] for row in logs.closed) == ["local", "remote", "remote"]


CHROME = "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0 Safari/537.36"
USUAL = [CHROME, "Accept-Encoding: gzip, deflate", "Accept-Language: en-GB,en;q=0.9"]
LED_BROWSERS = [
    [*USUAL, "Accept: image/avif,image/webp,*/*", "Referer: http://evil.example/"],
    [CHROME, "Referer: http://www.example.com.evil.example/"],
    [CHROME, "Origin: null"],
    [CHROME, "Accept: image/png,*/*", "Referer: http://www.example.com/forum"],
    [*USUAL, "Accept: */*"],
    [CHROME, "Sec-Fetch-Site: cross-site"],
]
PROBERS = [
    [],
    [CHROME, "Accept: */*", "Accept-Encoding: gzip, deflate"],
    [CHROME, "Accept-Language: en", "Accept-Encoding: gzip"],
    [CHROME, "Referer: http://www.example.com/.env"],
    ["User-Agent: curl/8.0", "Referer: http://evil.example/"],
    [*USUAL, "Sec-Fetch-Site: none"],
]


def test_a_page_cannot_get_its_visitors_blocked(zeek, tmp_path):
    trace = Trace()
    for number, headers in enumerate(PROBERS + LED_BROWSERS):
        visit(trace, number, remote(number), "/.env", headers=headers)
    for number in range(100):
        visit(trace, 20, REMOTE, f"/word{number}", headers=[*USUAL, "Accept: image/webp"])
    script = RESPOND + "redef Muster::block_notes += { Muster::Web_Probing };"
    logs = standalone(zeek, tmp_path, with_heartbeat(trace, range(40)), script)
    assert would_block(logs) == [f"{remote(n)}/32" for n in range(len(PROBERS))]
    assert [alarm["evidence"] for alarm in logs.alarms] == ["handshake"] * 6 + ["browser"] * 7


ADOPTING = (
    RESPOND
    + """
    redef enum Notice::Type += { Seen };
    redef Muster::adopted_notices += { Seen };
    redef Muster::block_notes += { Seen };
    event http_request(c: connection, method: string, uri: string, plain: string, version: string)
        { NOTICE([$note=Seen, $conn=c, $msg="seen"]); }
    event udp_request(c: connection) { NOTICE([$note=Seen, $conn=c, $msg="seen"]); }
    """
)


def test_an_adopted_notice_blocks_only_after_a_true_handshake(zeek, tmp_path):
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/"], 200)
    trace.datagram(1, remote(0), SERVER, (50000, 9))
    for number, error in enumerate((-7, 7), 1):
        blind = trace.connection(2, remote(number), SERVER, 80).client(SYN).server(SYN | ACK)
        blind._next[1] += error
        blind.client(ACK).request(http_request(b"/")).server(RST)
    logs = standalone(zeek, tmp_path, trace, ADOPTING)
    assert would_block(logs) == [f"{REMOTE}/32"] and len(logs.alarms) == 4


@pytest.mark.parametrize(
    "stop",
    [
        "hook Notice::policy(n: Notice::Info) &priority=11 { if ( n$id$orig_h == HOST ) break; }",
        "hook Notice::policy(n: Notice::Info) { if ( n$id$orig_h == HOST ) n$actions = set(); }",
    ],
)
def test_the_policy_of_the_site_comes_before_adoption(zeek, tmp_path, stop):
    trace = Trace()
    for client in (REMOTE, remote(0)):
        trace.fetch(0, client, SERVER, [b"/"], 200)
    logs = standalone(zeek, tmp_path, trace, ADOPTING + stop.replace("HOST", remote(0)))
    assert would_block(logs) == [f"{REMOTE}/32"]
    assert [(n["id.orig_h"], n["id.resp_p"]) for n in logs.rows("notice")] == [(REMOTE, "80")]
    ignored = standalone(
        zeek, tmp_path, trace, ADOPTING + "redef Notice::ignored_types += { Seen };"
    )
    assert ignored.alarms == would_block(ignored) == would_mail(ignored) == []
