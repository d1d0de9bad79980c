"""Behind a trusted proxy, nothing that a client writes can name a stranger."""

import random

from support.logs import RESPOND, standalone, would_block
from support.traffic import SERVER, remote
from zeek_muster.traffic.synth import Trace, http_reply

PROXY, VICTIM = "203.0.113.1", "198.51.100.99"
TRUST = (
    RESPOND
    + f"""
    redef Muster::trusted_proxies += {{ {PROXY}/32 }};
    redef Muster::client_header = "X-Forwarded-For";
    redef Muster::max_blocks_per_minute = 10000;
"""
)
LIES = [
    *(f"X-Forwarded-For: {text}" for text in (VICTIM, "junk", PROXY, f"{VICTIM}, {PROXY}", "")),
    f"Forwarded: for={VICTIM}",
    f"x-forwarded-for:\t{VICTIM}",
    "Host: elsewhere.example",
    "Content-Length: 3",
    "Content-Length: 700",
    "Content-Type: message/rfc822",
]
SMUGGLED = [
    f"GET /smuggled/.env HTTP/1.1\r\nX-Forwarded-For: {VICTIM}\r\n\r\n",
    "GET /smuggled/.env HTTP/1.1\r\nX-Rest: ",
    "GET /smuggled/.env?",
]


def lies(dice):
    return "".join(f"{line}\r\n" for line in dice.sample(LIES, dice.randint(1, 3)))


def hostile_body(dice):
    """The headers that a proxy would frame it with, and the body."""
    kind = dice.choice(["multipart/form-data; boundary=b"] * 3 + ["message/rfc822", "text/plain"])
    body = lies(dice) + "\r\ntext\r\n"
    if kind.startswith("multipart"):
        parts = "".join(f"--b\r\n{lies(dice)}\r\ntext\r\n" for _ in range(dice.randint(1, 3)))
        body = "\n" * dice.choice([0, 0, 30, 70]) + parts + "--b--\r\n"
    body += dice.choice(["", "", *SMUGGLED])
    if dice.random() < 0.6:
        return f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n", body
    chunk = f"{len(body):x}\r\n{body}\r\n" * dice.randint(0, 1)
    return (
        f"Content-Type: {kind}\r\nTransfer-Encoding: chunked\r\n",
        f"{chunk}0\r\n{lies(dice)}\r\n",
    )


def forward(connection, client, target, framing="", body="", said="", in_one=True):
    head = (
        f"POST {target} HTTP/1.1\r\nHost: www.example.com\r\n{said}{framing}"
        f"X-Forwarded-For: {client}\r\n\r\n"
    )
    for text in [head + body] if in_one else [head, body]:
        connection.request(text.encode())
    connection.reply(http_reply(404))


def test_the_client_is_the_one_that_the_proxy_named(zeek, tmp_path):
    dice, trace, total = random.Random(21), Trace(), 600
    forward(trace.connection(0, PROXY, SERVER, 80).open(), remote(total), "/")
    for number in range(total):
        connection = trace.connection(1 + number / 100, PROXY, SERVER, 80).open()
        said = "".join(f"{line}\r\n" for line in dice.sample(LIES[:7], dice.randint(0, 2)))
        body = hostile_body(dice)
        forward(connection, remote(number), f"/{number}/.env", *body, said, dice.random() < 0.5)
        # The proxy gives the connection to an innocent client next.
        forward(connection, VICTIM, "/index.html")
        connection.close()
    logs = standalone(zeek, tmp_path, trace, TRUST, allow_complaints=True)
    alarms = {a["uri"]: a for a in logs.alarms if "smuggled" not in a["uri"]}
    assert {uri: (a["src"], a["host"]) for uri, a in alarms.items()} == {
        f"/{n}/.env": (remote(n), "www.example.com") for n in range(total)
    }
    senders = {a["uid"]: a["src"] for a in alarms.values()}
    smuggled = [a for a in logs.alarms if "smuggled" in a["uri"]]
    assert smuggled and all(a["src"] in (senders[a["uid"]], PROXY) for a in smuggled)
    # Some of the bodies keep Zeek from seeing the reply.
    assert len(would_block(logs)) > total / 2
    assert set(would_block(logs)) <= {f"{remote(n)}/32" for n in range(total)}


def test_an_ordinary_form_leaves_the_connection_believed(zeek, tmp_path):
    trace, form = (
        Trace(),
        "--b\r\nContent-Disposition: form-data\r\n\r\n" + "text\r\n" * 900 + "--b--\r\n",
    )
    connection = trace.connection(0, PROXY, SERVER, 80).open()
    for number in range(8):
        body = form if number % 2 else form.replace("text\r\n", "", 890)
        framing = (
            f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {len(body)}\r\n"
        )
        forward(connection, remote(number), "/.env", framing, body, in_one=number < 4)
    alarms = standalone(zeek, tmp_path, trace, TRUST).alarms
    assert [alarm["src"] for alarm in alarms] == [remote(n) for n in range(8)]


def test_a_host_in_the_body_matches_no_rule(zeek, tmp_path):
    (tmp_path / "rules").write_text("inner\thost\tequals\telsewhere.example\n")
    body = "--b\r\nHost: elsewhere.example\r\n\r\ntext\r\n" * 9 + "--b--\r\n"
    framing = f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {len(body)}\r\n"
    trace = Trace()
    forward(trace.connection(0, remote(0), SERVER, 80).open(), VICTIM, "/form", framing, body)
    script = f'redef Muster::url_rule_files += {{ "{tmp_path}/rules" }};'
    assert standalone(zeek, tmp_path, trace, script).alarms == []
