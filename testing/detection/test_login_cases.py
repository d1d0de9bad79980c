"""Logins that detectors like this one have been reported to get wrong."""

import json
from base64 import b64encode

from support import muster
from support.following import line
from support.logins import WAYS, ask, basic, ftp, post, rdp, wordpress
from support.logs import standalone
from support.scans import HOSTS, HOUR, run_out
from support.traffic import SERVER, remote
from zeek_muster.capture.packet import write_pcap
from zeek_muster.capture.reader import read_frames
from zeek_muster.traffic.synth import Trace

GUESSING, LOGIN = "Password_Guessing", "Login_After_Guessing"


def found_in(zeek, tmp_path, trace, script="", end=100):
    logs = standalone(zeek, tmp_path, run_out(trace, end), script)
    rows = (row for row in logs.alarms if row["note"].endswith("Guessing"))
    return sorted((row["src"], row["note"].removeprefix("Muster::")) for row in rows)


def found_in_log(tmp_path, text):
    (tmp_path / "access.log").write_text(text)
    alarms = json.loads(muster("try", "--no-site", "--json", tmp_path / "access.log").stdout)
    return sorted((each["src"], each["note"].removeprefix("Muster::")) for each in alarms["alarms"])


def encoded(text):
    return b64encode(text.encode()).decode()


def caddy(at, client, status, user=""):
    request = {
        "remote_ip": client,
        "proto": "HTTP/2.0",
        "method": "PROPFIND",
        "host": "example.com",
    }
    request |= {"uri": "/dav/", "headers": {"Authorization": ["REDACTED"]}}
    entry = {"ts": 1_790_000_000.0 + at, "request": request, "user_id": user, "status": status}
    return json.dumps({**entry, "size": 0, "logger": "http.log.access"}) + "\n"


def test_kinit_with_an_old_password_and_keyscan(zeek, shared, tmp_path):
    packets = []
    for step in range(13):
        name = "kinit-right" if step == 12 else "kinit-wrong"
        one = list(read_frames(shared / "logins" / f"{name}.pcap"))
        shift = (1_790_000_000 + step * 600) * 10**9 - one[0].time_ns
        packets += [each._replace(time_ns=each.time_ns + shift) for each in one]
    with (tmp_path / "kinit.pcap").open("wb") as stream:
        write_pcap(stream, packets)
    for pcap, log in (
        (tmp_path / "kinit.pcap", "kerberos"),
        (shared / "logins/ssh-keyscan.pcap", "ssh"),
    ):
        logs = standalone(zeek, tmp_path, pcap, "redef ignore_checksums = T;")
        assert len(logs.rows(log)) > 12 and not logs.alarms


def test_a_calendar_client_and_a_log_with_no_user(zeek, tmp_path):
    text = "".join(caddy(n / 5, remote(1), 401) for n in range(300))
    text += "".join(caddy(n // 4 * 900, remote(0), 401, "ann") for n in range(32))
    text += caddy(2 * HOUR, remote(0), 207, "ann")
    assert found_in_log(tmp_path, text) == [(remote(1), GUESSING)]


def sip_exchange(trace, at, client, status, header="", sender=SERVER):
    ports, common = (trace.client_port(), 5060), "CSeq: 1 SUBSCRIBE\r\nContent-Length: 0\r\n\r\n"
    request = f'SUBSCRIBE sip:x SIP/2.0\r\nAuthorization: Digest username="admin"\r\n{common}'
    ends = (SERVER, client, ports[::-1]) if sender == SERVER else (client, SERVER, ports)
    trace.datagram(at, client, SERVER, ports, request.encode())
    trace.datagram(at + 0.01, *ends, f"SIP/2.0 {status} X\r\n{header}{common}".encode())


def test_sip_phones_and_a_guesser_that_answers_itself(zeek, tmp_path):
    trace = Trace()
    for n in range(120):
        stale = "WWW-Authenticate: Digest stale=true\r\n"
        sip_exchange(trace, n // 12 * 120 + n % 12 / 10, remote(0), 401, stale)
        sip_exchange(trace, n * 1.5, remote(1), 403)
    for n in range(400):
        sip_exchange(trace, n % 2 / 2, HOSTS[n // 2], 403)
    sip_exchange(trace, 180, remote(1), 200, sender=remote(1))
    assert found_in(zeek, tmp_path, trace, end=1300) == [(remote(1), GUESSING)]


def test_a_second_factor_and_a_form_that_always_redirects(zeek, tmp_path):
    trace = Trace()
    for n in range(40):
        editor, at = f"editor{n}", n * 60
        wordpress(trace, at, remote(0), editor, "right")
        post(trace, at + 20, remote(0), SERVER, "/wp-login.php?action=validate_2fa", "code=1", 302)
        for client, location in ((remote(1), "/login?error=1"), (remote(2), "/")):
            body = f"username={editor}&password=x"
            request = f"POST /login HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}"
            reply = f"HTTP/1.1 302 Found\r\nLocation: {location}\r\nContent-Length: 0\r\n\r\n"
            connection = trace.connection(at, client, SERVER, 80).open()
            connection.request(request.encode()).reply(reply.encode()).close()
    script = 'redef Muster::login_forms += { "/login" };'
    assert found_in(zeek, tmp_path, trace, script, 2500) == [(remote(1), GUESSING)]


def test_smtp_auth(zeek, tmp_path):
    trace = Trace()
    for n in range(41):
        name, result = f"user{n}", b"235 OK\r\n" if n == 40 else b"535 No\r\n"
        plain = ["AUTH PLAIN " + encoded(f"\0{name}\0S3CRET")]
        for client, turns in enumerate((plain, ["AUTH LOGIN", encoded(name), encoded("S3CRET")])):
            connection = trace.connection(n * 5, remote(client), SERVER, 25).open()
            connection.reply(b"220 mx\r\n").request(b"EHLO x\r\n").reply(b"250 AUTH LOGIN\r\n")
            for turn in turns:
                connection.request(f"{turn}\r\n".encode())
                connection.reply(result if turn == turns[-1] else b"334 eA==\r\n")
            connection.close()
    logs = standalone(zeek, tmp_path, run_out(trace, 200))
    assert [row["rule"] for row in logs.alarms if row["rule"] != "-"] == ["many-accounts"] * 2
    assert [" over smtp as user40 after 40 " in row["msg"] for row in logs.notices(LOGIN)] == [
        True
    ] * 2


def test_passwords_in_the_query(zeek, tmp_path):
    target = "/phpmyadmin/index.php?pma_username=root&pma_password=S3CRET{}"
    statuses = [*enumerate([200] * 200 + [302, 404])]
    trace, both = Trace(), [(remote(0), LOGIN), (remote(0), GUESSING)]
    for n, status in statuses:
        ask(trace.connection(n, remote(0), SERVER, 80).open(), target.format(n), status).close()
    assert found_in(zeek, tmp_path, trace, f'redef Muster::state_dir = "{tmp_path}";', 200) == both
    ours = [*tmp_path.glob("muster.*"), *tmp_path.glob("*/muster_*"), *tmp_path.glob("*/notice*")]
    assert len(ours) > 3 and not any(b"S3CRET" in path.read_bytes() for path in ours)
    text = "".join(line(remote(0), target.format(n), status) for n, status in statuses[:-1])
    assert found_in_log(tmp_path, text) == both


def test_an_rdp_spray_and_an_administrator(zeek, tmp_path):
    trace = Trace()
    for n in range(75):
        rdp(trace, n * 1100, remote(0), HOSTS[n % 41], name=f"user{n % 56}")
        rdp(trace, n * 300, remote(1), HOSTS[n % 12])
    assert set(found_in(zeek, tmp_path, trace, end=23 * HOUR)) == {(remote(0), GUESSING)}


def test_replies_that_are_no_login(zeek, tmp_path):
    trace, header = Trace(), ["Authorization: Basic " + encoded("admin:x")]
    for number, way in enumerate((basic, wordpress, ftp)):
        for n in range(25):
            way(trace, n, remote(number), "admin", f"wrong-{n}")
    for target, status in (("/private", 301), ("/private/../index.html", 200)):
        ask(trace.connection(30, remote(0), SERVER, 80).open(), target, status, header).close()
    post(trace, 30, remote(1), SERVER, "/wp-login.php?action=postpass", "post_password=x", 302)
    guest = trace.connection(30, remote(2), SERVER, 21).open().reply(b"220 Ready\r\n")
    for name, reply in ((b"ftp", b"230 Welcome\r\n"), (b"admin", b"230 Already logged in\r\n")):
        guest.request(b"USER %s\r\n" % name).reply(b"331 Password\r\n")
        guest.request(b"PASS x\r\n").reply(reply)
    assert found_in(zeek, tmp_path, trace) == [(remote(n), GUESSING) for n in range(3)]


def test_proxies_and_ftps_guests(zeek, tmp_path):
    trace = Trace()
    for n in range(25):
        header = "Proxy-Authorization: Basic " + encoded(f"ann:{n}")
        ask(trace.connection(n, remote(0), SERVER, 80).open(), "/", 407, [header]).close()
        headers = ["Proxy-Authorization: Basic " + encoded("ann:x"), f"Authorization: Bearer {n}"]
        ask(trace.connection(n, remote(1), SERVER, 80).open(), "/", 401, headers).close()
        WAYS["ftp"](trace, n, remote(2), "guest", f"wrong-{n}")
        hidden = trace.connection(n, remote(3), SERVER, 21).open().reply(b"220 Ready\r\n")
        hidden.request(b"USER admin\r\n").reply(b"331 Password\r\n")
        hidden.request(b"PASS %d\r\nUSER ftp\r\n" % n).reply(b"530 No\r\n331 Password\r\n").close()
    assert found_in(zeek, tmp_path, trace) == [(remote(n), GUESSING) for n in (0, 2, 3)]
