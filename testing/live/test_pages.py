"""No flood, cap or refusing receiver hides an urgent incident."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from support import wait_for
from support.following import line
from support.live import lines_in, write_sendmail
from support.traffic import REMOTE, remote

LOCAL = "redef Site::local_nets += { 198.19.0.0/16 };"


@contextmanager
def receiver(*refusals):
    """Gives its setting, and the posts with their times. The refusals are its first answers."""
    posts, answers = [], iter(refusals)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            posts.append((time.monotonic(), json.loads(body)))
            status, wait = next(answers, (200, None))
            self.send_response(status)
            if wait:
                self.send_header("Retry-After", wait)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f'redef Muster::webhook_url = "http://127.0.0.1:{server.server_port}/";', posts
        finally:
            server.shutdown()


def test_a_leak_behind_1000_urgent_incidents_is_mailed_and_posted(following, need, tmp_path):
    need("curl")
    write_sendmail(tmp_path / "sendmail", tmp_path / "mails")
    script = f'{LOCAL} redef Notice::sendmail = "{tmp_path}/sendmail";'
    script += 'redef Notice::mail_dest = "soc@example.com";'
    crowd = [f"198.19.{n // 250}.{n % 250 + 1}" for n in range(1000)]
    leaks = ("/.git/config", "/.aws/credentials", "/.htpasswd", "/.ssh/id_rsa")
    with receiver() as (setting, posts):
        live = following(script + setting, env={"no_proxy": "*"})
        live.write("a.log", "".join(map(line, crowd)))
        for number, path in enumerate(leaks):
            live.write("a.log", line(remote(number), path.rpartition("/")[0] + "/gone"))
            live.write("a.log", line(remote(number), path, 200, 300 * 3**number))
        live.write("a.log", line(REMOTE, "/backup.sql", 200, 48_000_000))

        def has_told():
            mails, texts = (
                "".join(lines_in(tmp_path / "mails")),
                [post["text"] for _, post in posts],
            )
            return "/backup.sql" in mails and "/backup.sql" in "".join(texts)

        wait_for(has_told, 60)
    posted = {each["src"] for _, post in posts for each in post.get("incidents", [post])}
    assert posted >= {*crowd, REMOTE}
    mails = (tmp_path / "mails").read_text()
    assert mails.count("\nSubject: ") < 30 and all(f" {src} " in mails for src in crowd)


def test_a_refused_post_waits_as_long_as_it_is_told(following, need):
    need("curl")
    with receiver((400, None), (429, "6")) as (setting, posts):
        live = following(LOCAL + setting, env={"no_proxy": "*"})
        live.write("a.log", line("198.19.0.1"))
        wait_for(lambda: len(posts) == 3, 40)
    assert [post["src"] for _, post in posts] == ["198.19.0.1"] * 3
    assert posts[2][0] - posts[1][0] >= 6


def test_a_mail_can_be_acted_on(following, tmp_path):
    write_sendmail(tmp_path / "sendmail", tmp_path / "mails")
    script = f'{LOCAL} redef Notice::sendmail = "{tmp_path}/sendmail";'
    live = following(f'{script} redef Notice::mail_dest = "soc@example.com";')
    live.write("a.log", line("198.19.0.1", r"/\x0aBcc:%20x@example.com\x0a\x1b/.env"))
    live.write("a.log", line(REMOTE, "/gone") + line(REMOTE, "/backup.sql", 200, 48_000_000))
    wait_for(lambda: "".join(lines_in(tmp_path / "mails")).count("muster.ack") == 2, 30)
    mails, logs = lines_in(tmp_path / "mails"), live.finish()
    assert [each for each in mails if each.startswith(("Subject", "Bcc", "Blocked"))] == [
        "Subject: [Zeek] Muster::Sensitive_URL from 198.19.0.1",
        "Blocked: no, since it is local, and Muster::block_local_sources is not set",
        f"Subject: [Zeek] Muster::Sensitive_URL_Served from {REMOTE}",
        "Blocked: no, since this is a dry run",
    ]
    assert all(each.isprintable() for each in mails) and mails.count("Priority: urgent") == 2
    for incident in logs.closed:
        # The log doubles each backslash.
        assert f"Message: {incident['summary']}".replace("\\\\", "\\") in mails
        assert any(each.endswith(f"zeekctl muster.ack {incident['id']}") for each in mails)
    assert [row["email_dest"] for row in logs.notices("Sensitive_URL_Served")] == [
        "soc@example.com"
    ]
