"""Real proxies and real scanners in front of a live cluster."""

import json
import sys
from contextlib import ExitStack

import pytest

from support import SCRIPTS, sizes, wait_for
from support.traffic import remote
from support.web_hosts import WebHosts

SERVERS = """
server { listen 192.0.2.80:80; return 404; }
server { listen 192.0.2.81:80; return 301 https://www.example.com$request_uri; }
"""

# nginx listens on .1 and, in front of HAProxy, on .3. HAProxy listens on .2 and, in front of
# nginx, on .4. Each sends many clients' requests over one connection.
NGINX = """
upstream server { server 192.0.2.80; keepalive 4; }
upstream haproxy { server 203.0.113.2; keepalive 4; }
proxy_http_version 1.1;
proxy_set_header Connection "";
proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
server { listen 203.0.113.1:80; location / { proxy_bind 203.0.113.1; proxy_pass http://server; } }
server { listen 203.0.113.3:80; location / { proxy_bind 203.0.113.3; proxy_pass http://haproxy; } }
"""
HAPROXY = """
listen alone
    bind 203.0.113.2:80
    option forwardfor
    server server 192.0.2.80:80 source 203.0.113.2
listen chained
    bind 203.0.113.4:80
    option forwardfor
    server nginx 203.0.113.1:80 source 203.0.113.4
listen unseen
    bind 203.0.113.5:80
    server server 192.0.2.80:80 source 203.0.113.5 send-proxy
listen unseen2
    bind 203.0.113.6:80
    server server 192.0.2.80:80 source 203.0.113.6 send-proxy-v2
"""

CLIENT = """
import http.client, json, sys
for source, host, target, headers in json.load(sys.stdin):
    connection = http.client.HTTPConnection(host, timeout=60, source_address=(source, 0))
    connection.request("GET", target, headers=headers)
    connection.getresponse().read()
    connection.close()
"""

VICTIM = "198.51.100.99"
FORGERIES = [
    {"X-Forwarded-For": VICTIM},
    {"X-Forwarded-For": f"{VICTIM}, 203.0.113.1"},
    {"X-Forwarded-For": "203.0.113.2"},
    {"X-Forwarded-For": f'{VICTIM}, "unknown'},
    {"Forwarded": f"for={VICTIM}"},
    {"X-Real-IP": VICTIM, "Forwarded": f"for={VICTIM}", "X-Forwarded-For": VICTIM},
]


@pytest.fixture
def web(zeek, namespaces, need, tmp_path):
    need("nginx", "ethtool", "ss")

    def start(backend, **options):
        hosts = WebHosts(stack, zeek, tmp_path, backend, **options)
        hosts.nginx(hosts.inside, "servers", SERVERS, "192.0.2.81:80")
        return hosts

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize(
    ("backend", "total"),
    [
        ("zeromq", 200),
        *(pytest.param(each, 10_000, marks=pytest.mark.soak) for each in ("broker", "zeromq")),
    ],
)
def test_alarms_name_the_true_client(web, need, backend, total):
    need("haproxy")
    script = f"""@load {SCRIPTS}/respond
        redef Muster::trusted_proxies += {{ 203.0.113.0/28 }};
        redef Muster::client_header = "X-Forwarded-For";
        redef Muster::block_dry_run = T;
    """
    hosts = web(backend, script=script)
    hosts.nginx(hosts.outside, "proxy", NGINX, "203.0.113.3:80")
    hosts.haproxy(hosts.outside, "haproxy", HAPROXY, "203.0.113.6:80")
    entries = [f"203.0.113.{number}" for number in (1, 2, 3, 4)]
    requests = [(remote(n), entries[n % 4], f"/{n}/.env", {}) for n in range(total)]
    entries.append("192.0.2.80")
    for n in range(total, 2 * total):
        requests.append((remote(n), entries[n % 5], f"/{n}/.env", FORGERIES[n % len(FORGERIES)]))
    unseen = [(remote(0), f"203.0.113.{number}", "/", {}) for number in (5, 6)]
    hosts.outside.run(sys.executable, "-c", CLIENT, feed=json.dumps(requests + unseen))
    hosts.live.wait_for_alarms(len(requests))
    wait_for(lambda: len(hosts.live.logs.notices("Unseen_Proxy_Protocol")) == 2)
    logs = hosts.live.finish()

    named = sorted((alarm["uri"], alarm["src"]) for alarm in logs.alarms)
    assert named == sorted((target, source) for source, _, target, _ in requests)
    assert {alarm["proxy"] for alarm in logs.alarms} == {"-", "203.0.113.1", "203.0.113.2"}
    assert len({alarm["uid"] for alarm in logs.alarms if alarm["proxy"] != "-"}) < total / 4
    blocked = {row["src"] for row in logs.rows("muster_block")}
    assert blocked and blocked <= {source for source, *_ in requests}


SCANNERS = {
    "ffuf": "ffuf -s -w WORDS -u URL/FUZZ",
    "gobuster": "gobuster dir -q -w WORDS -u URL -b 404,301",
    "dirb": "dirb URL WORDS -S -w",
}


@pytest.mark.parametrize("backend", sizes("broker", "zeromq"))
def test_real_scanners_are_reported_within_25_requests(web, need, tmp_path, backend):
    need(*SCANNERS)
    hosts, words, sources = web(backend, workers=4), tmp_path / "words", []
    words.write_text("".join(f"word{number}\n" for number in range(22)))
    for server in ("192.0.2.80", "192.0.2.81"):
        for command in SCANNERS.values():
            sources.append(remote(len(sources)))
            hosts.outside.ip(
                f"addr add {sources[-1]}/32 dev lo",
                f"route replace default via 192.0.2.1 src {sources[-1]}",
            )
            command = command.replace("WORDS", str(words)).replace("URL", f"http://{server}")
            hosts.outside.run("env", "-i", f"HOME={tmp_path}", *command.split())
    hosts.live.wait_for_alarms(len(sources))
    logs = hosts.live.finish()
    assert sorted((n["note"], n["src"]) for n in logs.notices()) == [
        ("Muster::Web_Probing", source) for source in sources
    ]
    requests = [row["id.orig_h"] for row in logs.rows("http")]
    assert all(22 <= requests.count(source) <= 25 for source in sources)


@pytest.mark.soak
def test_a_hunt_of_one_request_a_minute(web):
    hosts = web("broker", workers=4)
    for number in range(12):
        request = [(remote(0), "192.0.2.80", f"/word{number}", {})]
        hosts.outside.run("sleep", "60" if number else "0")
        hosts.outside.run(sys.executable, "-c", CLIENT, feed=json.dumps(request))
    hosts.live.wait_for_alarms(1)
    assert hosts.live.finish().notes == ["Web_Probing"]


def test_a_deployed_sensor_names_the_proxy_connections_that_it_cannot_follow(web, need):
    need("haproxy")
    script = """
        redef Muster::trusted_proxies += { 203.0.113.0/28 };
        redef Muster::status_file = "status.json";
    """
    hosts = web("broker", workers=1, proxies=1, script=script)
    hosts.haproxy(hosts.outside, "haproxy", HAPROXY, "203.0.113.6:80")
    status = hosts.live.cluster.directory / "manager" / "status.json"

    def request():
        asked = [(remote(0), "203.0.113.2", "/.env", {})]
        hosts.outside.run(sys.executable, "-c", CLIENT, feed=json.dumps(asked))
        return hosts.live.logs.notices("Unseen_Connections")

    request()
    hosts.live.wait_for_alarms(1)
    hosts.live.stop("worker-1")
    request()
    hosts.live.start("worker-1")
    (notice,) = wait_for(request)
    assert "203.0.113.2 to 192.0.2.80" in notice["msg"] and "reload" in notice["msg"]
    wait_for(lambda: json.loads(status.read_text())["faults"])
    # HAProxy closes a connection that is idle.
    wait_for(lambda: not json.loads(status.read_text())["faults"])
