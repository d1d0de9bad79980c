"""The client behind a trusted proxy."""

import ipaddress
import random

import pytest

from support import SCRIPTS
from support.logs import RESPOND, standalone, would_block
from support.traffic import REMOTE, SERVER, remote
from support.web import ask, visit
from zeek_muster.traffic.synth import Trace, http_reply, http_request

PROXY, OUTER, VICTIM = "203.0.113.1", "203.0.113.2", "198.51.100.99"
TRUST = "redef Muster::trusted_proxies += { 203.0.113.0/28 };\n"
XFF = "X-Forwarded-For: "

CASES = [
    ([], PROXY),
    ([XFF + REMOTE], REMOTE),
    ([f"x-forwarded-for: {VICTIM}, {REMOTE},{OUTER}"], REMOTE),
    ([XFF + VICTIM, XFF + REMOTE, XFF + OUTER], REMOTE),
    ([f"{XFF}{VICTIM}, unknown, {OUTER}"], OUTER),
    ([f"{XFF}{VICTIM}, "], PROXY),
    ([f"{XFF}{REMOTE}:4711"], REMOTE),
    ([f"{XFF}[2001:db8::7]:4711"], "2001:db8::7"),
    ([f"{XFF}::ffff:{REMOTE}"], REMOTE),
    ([f"{XFF}0.0.0.0"], PROXY),
    ([f"{XFF}198.51.100.256"], PROXY),
    ([f"{XFF}{'x' * 5000}, {REMOTE}"], REMOTE),
    ([XFF + REMOTE, f"Forwarded: for={VICTIM}"], PROXY),
    ([XFF + REMOTE, f"Forwarded: for={REMOTE}"], REMOTE),
    ([XFF + REMOTE, f"X-Real-IP: {VICTIM}"], REMOTE),
]
FORWARDED_CASES = [
    # Either may be the one that the proxy writes.
    ([XFF + VICTIM, f"Forwarded: for={REMOTE}"], PROXY),
    ([f"Forwarded: for={VICTIM}, proto=http;For={REMOTE};by=_x, for={OUTER}"], REMOTE),
    (['Forwarded: for="[2001:db8::7]:_port"'], "2001:db8::7"),
    ([f'Forwarded: for="{VICTIM}, for={REMOTE}'], REMOTE),
    ([f'Forwarded: for={REMOTE};host="a,for={VICTIM};x=y"'], REMOTE),
    ([f"Forwarded: for={VICTIM}, for=_hidden"], PROXY),
    ([f"Forwarded: for={VICTIM}, proto=https"], PROXY),
]
NAMED_CASES = [([XFF + VICTIM, f"X-Real-IP: {REMOTE}"], REMOTE), ([XFF + REMOTE], REMOTE)]
VIEWER_CASES = [
    ([f"CloudFront-Viewer-Address: {client}:{port}"], client)
    for client in (REMOTE, "2001:db8:7:2::9", "2001:db8:7:2:1:2:3:4", "2001:db8::")
    for port in (40022, 4002)
]


def through_proxy(header_lists):
    trace = Trace()
    connection = trace.connection(0, PROXY, SERVER, 80).open()
    for headers in header_lists:
        ask(connection, "/.env", headers=headers)
    return trace


@pytest.mark.parametrize(
    ("cases", "script"),
    [
        (CASES, ""),
        (FORWARDED_CASES, ""),
        (NAMED_CASES, 'redef Muster::client_header = "X-Real-IP";'),
        (VIEWER_CASES, 'redef Muster::client_header = "CloudFront-Viewer-Address";'),
    ],
    ids=["x-forwarded-for", "forwarded", "named", "with-port"],
)
def test_the_client_is_the_last_untrusted_hop(zeek, tmp_path, cases, script):
    trace = through_proxy(headers for headers, _ in cases)
    visit(trace, 5, remote(1), "/.env", headers=[XFF + VICTIM])
    alarms = standalone(zeek, tmp_path, trace, TRUST + script).alarms
    expected = [(client, "-" if client == PROXY else PROXY) for _, client in cases]
    assert [(a["src"], a["proxy"]) for a in alarms] == [*expected, (remote(1), "-")]


def test_any_text_is_an_address_exactly_if_python_says_so(zeek, tmp_path):
    dice = random.Random(3)
    ipv6 = ["2001", "db8", "1", "ffff", "", "g", "12345"], ":", (3, 9)
    ipv4 = ["1", "25", "255", "256", "01", ""], ".", (3, 5)
    texts = [
        mark.join(dice.choices(parts, [9] * 3 + [2] * (len(parts) - 3), k=dice.randint(*sizes)))
        for parts, mark, sizes in [ipv4, ipv6] * 500
    ]

    def client(text):
        try:
            address = ipaddress.ip_address(text)
        except ValueError:
            address = None
        return address if address and not address.is_unspecified else ipaddress.ip_address(PROXY)

    alarms = standalone(zeek, tmp_path, through_proxy([XFF + t] for t in texts), TRUST).alarms
    assert [ipaddress.ip_address(alarm["src"]) for alarm in alarms] == list(map(client, texts))


def test_exemptions_and_blocks_apply_to_the_client(zeek, tmp_path):
    exempt, protected = remote(1), remote(2)
    (tmp_path / "exempt").write_text(f"{exempt} - - - -\n{PROXY} - - urls -\n")
    script = f"""@load {SCRIPTS}/respond
        {TRUST}
        redef Muster::exemption_files += {{ "{tmp_path}/exempt" }};
        redef Muster::never_block += {{ {protected}/32 }};
    """
    trace = through_proxy([XFF + client] for client in (exempt, protected, OUTER, REMOTE))
    logs = standalone(zeek, tmp_path, trace, script)
    assert [alarm["src"] for alarm in logs.alarms] == [protected, OUTER, REMOTE]
    assert [(row["src"], row["action"], row["reason"]) for row in logs.rows("muster_block")][
        :3
    ] == [
        (protected, "refuse", "never-block"),
        (OUTER, "refuse", "trusted-proxy"),
        (REMOTE, "dry-run", "block"),
    ]
    assert [row["tags"] != "(empty)" for row in logs.rows("http")] == [False, True, True, True]


def test_proxies_may_be_trusted_at_run_time(zeek, tmp_path):
    script = """event network_time_init()
        { Option::set("Muster::trusted_proxies", set(203.0.113.0/28)); }"""
    (alarm,) = standalone(zeek, tmp_path, through_proxy([[XFF + REMOTE]]), script).alarms
    assert alarm["src"] == REMOTE


def test_health_notices_name_unlisted_proxies_and_the_proxy_protocol(zeek, tmp_path):
    trace = Trace()
    for peer, clients in ((PROXY, 60), ("203.0.113.77", 60), ("203.0.113.78", 3)):
        for number in range(60):
            visit(trace, number, peer, "/", 200, headers=[XFF + remote(number % clients)])
    version_1 = f"PROXY TCP4 {REMOTE} {SERVER} 4711 80\r\n".encode()
    version_2 = b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + bytes(range(12))
    for peer, header in ((PROXY, version_1), (OUTER, version_2), (REMOTE, version_1)):
        connection = trace.connection(70, peer, SERVER, 80).open().request(header)
        connection.request(http_request(b"/.env")).reply(http_reply(404)).close()
    # At each tick, the manager then hears which connections Zeek cannot follow.
    script = TRUST + "redef Muster::Runtime::heartbeat_interval = 0sec;"
    logs = standalone(zeek, tmp_path, trace, script)
    assert sorted((n["note"], n["src"]) for n in logs.notices()) == [
        ("Muster::Unlisted_Proxy", "203.0.113.77"),
        ("Muster::Unseen_Proxy_Protocol", PROXY),
        ("Muster::Unseen_Proxy_Protocol", OUTER),
    ]


def test_a_busy_proxy_that_is_not_listed_is_not_blocked(zeek, tmp_path):
    trace = Trace()
    for number in range(20):
        visit(trace, number, PROXY, "/", 200, headers=[XFF + remote(number)])
    for peer in (PROXY, REMOTE):
        visit(trace, 30, peer, "/.env", headers=[XFF + VICTIM])
    logs = standalone(zeek, tmp_path, trace, RESPOND)
    assert [alarm["evidence"] for alarm in logs.alarms] == ["relay", "handshake"]
    assert would_block(logs) == [f"{REMOTE}/32"]
