"""An operator's commands, and the ways by which blocks and incidents leave a deployed cluster."""

import json
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest

from support import SCRIPTS, sizes, wait_for
from support.installation import NODES
from support.live import lines_in, wait_until_equal, write_sendmail
from support.real_hosts import RealHosts
from support.traffic import REMOTE, SERVER, remote
from zeek_muster.cluster.namespace import Namespace
from zeek_muster.cluster.process import Child
from zeek_muster.traffic.synth import Trace

CDN, CLIENT, BYSTANDER = "203.0.113.5", "198.51.100.66", "198.51.100.67"

HAPROXY = """
global
    stats socket {home}/admin level admin
listen web
    mode http
    timeout connect 9s
    timeout client 9s
    timeout server 9s
    bind 203.0.113.2:80
    http-request set-src hdr_ip(X-Forwarded-For,-1) if {{ src {cdn} }}
    http-request deny if {{ src -f {home}/blocks }}
    option forwardfor
    server server {server}:80 source 203.0.113.2
"""

NGINX = """
daemon off; pid {home}/pid; error_log stderr; events {{}}
http {{
    access_log off;
    server {{
        listen 127.0.0.1:80;
        set_real_ip_from 127.0.0.1;
        real_ip_header X-Forwarded-For;
        include {home}/blocks/*.conf;
        location / {{ empty_gif; }}
    }}
}}
"""

RECEIVER = """
import http.server, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        with open(sys.argv[1], "ab") as posts:
            posts.write(self.rfile.read(int(self.headers["Content-Length"])) + b"\\n")
        self.send_response(200)
        self.end_headers()
    def log_message(*_): pass
http.server.HTTPServer(("127.0.0.1", 8099), Handler).serve_forever()
"""


def status_for(host, client, url, *more):
    curl = ["curl", "-s", "--noproxy", "*", "-m2", "-o/dev/null", "-w%{http_code}", *more]
    command = [*host.prefix, *curl, "-H", f"X-Forwarded-For: {client}", url]
    return subprocess.run(command, capture_output=True, text=True).stdout


def zeekctl(site, *words, check=True):
    return site.run("zeekctl", *words, check=check).stdout


def listed(site, name):
    return json.loads(zeekctl(site, f"muster.{name}", "--json").splitlines()[-1])[name]


def test_an_exemption_lifts_a_block_in_haproxy_for_good(site, need, tmp_path_factory):
    need("haproxy", "socat", "curl", "ethtool")
    home = tmp_path_factory.mktemp("ha")
    (home / "blocks").touch()
    (home / "cfg").write_text(HAPROXY.format(home=home, cdn=CDN, server=SERVER))
    script = f"""@load muster/respond
        redef Muster::block_list_file = "{home}/blocks";
        const haproxy = Muster::haproxy_block + " {home}/admin {home}/blocks";
        redef Muster::block_command = haproxy + " add";
        redef Muster::unblock_command = haproxy + " delete";
        redef Muster::trusted_proxies += {{ 203.0.113.2/32, {CDN}/32 }};"""
    with ExitStack() as stack:
        hosts = RealHosts(stack, home, server=site.host)
        hosts.client.ip("route add local 203.0.113.0/24 dev lo")
        site.host.ip(f"route add 203.0.113.0/24 via {REMOTE}")
        command = [*hosts.client.prefix, "haproxy", "-db", "-f", home / "cfg"]
        stack.enter_context(Child(command, home / "haproxy.txt"))
        site.install("--skiptests")
        site.configure("zeromq", NODES.replace("=tap", "=eth0"), script)
        site.deploy()
        site.wait_for_workers(2)

        def status(client, path="/"):
            return status_for(hosts.client, client, f"http://203.0.113.2{path}", "--interface", CDN)

        assert status(CLIENT, "/.env") == "200"
        wait_until_equal(lambda: (status(CLIENT), status(BYSTANDER)), ("403", "200"))

        began = time.monotonic()
        assert "exempt on every node" in zeekctl(site, "muster.exempt", CLIENT, "7d", "our auditor")
        assert status(CLIENT) == "200"
        print(f"served again after {time.monotonic() - began:.1f} s")

        site.deploy()
        site.wait_for_workers(2)
        (exemption,) = listed(site, "exemptions")
        assert (exemption["prefix"], exemption["why"]) == (f"{CLIENT}/32", "our auditor")
        assert status(CLIENT, "/.env") == status(BYSTANDER, "/.env") == "200"
        wait_until_equal(lambda: (status(BYSTANDER), status(CLIENT)), ("403", "200"))

        zeekctl(site, "muster.unexempt", CLIENT)
        wait_until_equal(lambda: status(CLIENT, "/.env"), "403")


def test_nginx_denies_a_client_behind_a_cdn(namespaces, need, tmp_path):
    need("nginx", "curl")
    (tmp_path / "blocks").mkdir()
    (tmp_path / "cfg").write_text(NGINX.format(home=tmp_path))

    def change(action):
        script = ["sh", SCRIPTS / "respond/nginx-block", tmp_path / "blocks", tmp_path / "pid"]
        return subprocess.run([*script, action, f"{CLIENT}/32", "60"]).returncode

    def statuses():
        return [status_for(host, each, "http://127.0.0.1/") for each in (CLIENT, BYSTANDER)]

    assert change("add") != 0
    with (
        Namespace(tmp_path) as host,
        Child([*host.prefix, "nginx", "-c", tmp_path / "cfg"], tmp_path / "nginx.txt"),
    ):
        wait_until_equal(statuses, ["403", "200"])
        for action, expected in (("delete", "200"), ("add", "403")):
            assert change(action) == change(action) == 0
            wait_until_equal(statuses, [expected, "200"])


@pytest.mark.parametrize("rounds", sizes(1, 25))
def test_a_reader_of_the_list_always_gets_a_whole_one(site, tmp_path, rounds):
    path, wanted, lasting = tmp_path / "list.txt", tmp_path / "wanted.txt", "203.0.113.0/24"
    site.install("--skiptests")
    script = f'@load muster/respond\nredef Muster::block_list_file = "{path}";'
    site.configure("broker", script=script)
    site.deploy()
    site.wait_for_workers(2)

    zeekctl(site, "muster.block", "203.0.113.9")
    zeekctl(site, "muster.block", lasting, "1d")
    assert lines_in(path) == [lasting]
    for prefix, objection in (("198.18.0.0/16", "wider than /24"), ("192.0.2.0/25", "local")):
        assert objection in zeekctl(site, "muster.block", prefix, check=False)
    wanted.write_text("198.18.0.1\n192.0.2.80\n")
    assert "local" in zeekctl(site, "muster.block", "--file", wanted, check=False)
    assert lines_in(path) == ["198.18.0.1/32", lasting]

    seen, done = set(), threading.Event()

    def poll():
        while not done.wait(0.001):
            seen.add(path.read_text())

    reader = threading.Thread(target=poll)
    reader.start()
    try:
        wanted.write_text("".join(f"198.18.0.{n} # from a feed\r\n" for n in range(20)))
        for number in range(rounds):
            zeekctl(site, "muster.block", "--file", wanted, "1h")
            if number == rounds // 2:
                site.deploy()
                site.wait_for_workers(2)
            assert len(lines_in(path)) == len(listed(site, "blocks")) == 21
            zeekctl(site, "muster.unblock", "198.18.0.0/24")
    finally:
        done.set()
        reader.join()
    # It sorts last, so a list that ends in it is whole.
    assert len(seen) > 1 and all(text.endswith(f"{lasting}\n") for text in seen)
    assert lines_in(path) == [lasting]


@pytest.mark.parametrize("seconds_down", sizes(0, 60))
def test_urgent_incidents_reach_a_webhook_that_was_down(site, need, tmp_path, seconds_down):
    need("curl")
    posts, mails, sendmail = tmp_path / "posts", tmp_path / "mails", tmp_path / "sendmail"
    write_sendmail(sendmail, mails)
    site.install("--skiptests")
    site.configure("zeromq", script='redef Muster::webhook_url = "http://127.0.0.1:8099/T0KEN";')
    digest = f"{sys.executable} {SCRIPTS.parent}/bin/zeek-muster"
    settings = f"SendMail = {sendmail}\nmuster.digest_hour = 0\nmuster.digest_command = {digest}\n"
    site.append("etc/zeekctl.cfg", settings)
    site.deploy()
    site.wait_for_workers(2)

    trace, sources = Trace(), {remote(n) for n in range(5)}
    for source in sources:
        trace.fetch(0, source, SERVER, [b'/<!channel>`"\\\xff/.git/config'], 200)
    trace.fetch(0, REMOTE, SERVER, [b"/etc/passwd"])
    site.send(trace)
    wait_for(lambda: "Webhook_Failed" in "".join(lines_in(mails)))
    time.sleep(seconds_down)
    site.deploy()
    with Child([*site.host.prefix, sys.executable, "-c", RECEIVER, posts], tmp_path / "hook.txt"):
        wait_until_equal(lambda: {json.loads(line)["src"] for line in lines_in(posts)}, sources, 60)
    first = json.loads(lines_in(posts)[0])
    assert first["text"].isascii() and "<" not in first["text"] and first["text"].count("`") == 2

    zeekctl(site, "muster.ack", first["incident"], "a test file")
    wait_for(lambda: site.logs.rows("muster_operator"))
    site.archived_logs("muster_incident")
    zeekctl(site, "cron")
    wait_for(lambda: "in the background" in mails.read_text())
    zeekctl(site, "cron")
    assert mails.read_text().count("4 urgent, 0 to review, 1 in the background") == 1
    said = mails.read_text() + zeekctl(site, "muster.status", check=False)
    assert "T0KEN" not in said + "".join(
        p.read_text() for p in site.path("spool/logger").glob("*.log")
    )
