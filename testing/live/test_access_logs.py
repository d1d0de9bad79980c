"""The manager follows real servers' logs."""

import json
import subprocess
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from support import muster, sizes, wait_for
from support.live import Firewall, lines_in
from support.traffic import REMOTE, remote
from support.web_hosts import WebHosts
from zeek_muster.cluster.process import Child

NGINX = """
log_format json escape=json '{{"remote_addr": "$remote_addr", "time": "$time_iso8601",'
    '"request": "$request", "status": $status, "body_bytes_sent": $body_bytes_sent}}';
server {{
    listen 192.0.2.80:443 ssl http2;
    ssl_certificate cert.pem;
    ssl_certificate_key cert.pem;
    root www;
    access_log syslog:server=127.0.0.1:514,tag=nginx;
    access_log {0}/nginx.json json;
}}"""
RSYSLOG = """module(load="imudp") input(type="imudp" address="127.0.0.1" port="514")
if $programname == "nginx" then {0}/access.log
if $programname == "haproxy" then {0}/haproxy.log
"""
HAPROXY = """listen web
    bind 192.0.2.81:80
    log 127.0.0.1:514 local0
    option httplog
    server server 192.0.2.82:80
"""
CADDY = """{{
admin off
}}
http://:80 {{
bind 192.0.2.82
log {{
output file {0}/caddy.json
}}
respond 404
}}"""


def following(path, tmp_path):
    return f"""redef Muster::access_logs += {{ "{path}" }};
        redef Muster::status_file = "status.json";
        redef Muster::state_dir = "{tmp_path}/state";"""


def status_of(live):
    path = live.cluster.directory / "manager" / "status.json"
    return json.loads(path.read_text()) if path.exists() else {"access_logs": [], "faults": []}


def test_ffuf_over_tls_and_each_servers_format(zeek, namespaces, need, backend, tmp_path):
    need("nginx", "ffuf", "rsyslogd", "haproxy", "caddy", "curl", "ethtool")
    openssl = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout cert.pem -out -"
    pem = subprocess.check_output(openssl.split(), cwd=tmp_path, stderr=subprocess.DEVNULL)
    (tmp_path / "cert.pem").write_bytes((tmp_path / "cert.pem").read_bytes() + pem)
    (tmp_path / "www").mkdir()
    (tmp_path / "www" / ".env").write_text("KEY=value")
    (tmp_path / "words").write_text("\n".join([*(f"word{n}" for n in range(50)), ".env"]))
    (tmp_path / "rsyslog.conf").write_text(RSYSLOG.format(tmp_path))
    (tmp_path / "Caddyfile").write_text(CADDY.format(tmp_path))
    firewall = Firewall(tmp_path)
    script = firewall.script + following(tmp_path / "access.log", tmp_path)
    script += "hook Notice::policy(n: Notice::Info) { print n$note, current_time(); flush_all(); }"
    with ExitStack() as stack:
        hosts = WebHosts(stack, zeek, tmp_path, backend, workers=1, proxies=1, script=script)
        for name, *options in (
            ("rsyslogd", "-n", "-iNONE", "-f", tmp_path / "rsyslog.conf"),
            ("caddy", "run", "--config", tmp_path / "Caddyfile"),
        ):
            homes = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(tmp_path))
            command = [*hosts.inside.prefix, name, *options]
            stack.enter_context(Child(command, tmp_path / f"{name}.txt", homes))
        hosts.nginx(hosts.inside, "nginx", NGINX.format(tmp_path), ":443")
        hosts.haproxy(hosts.inside, "haproxy", HAPROXY, "192.0.2.81:80")
        wait_for(lambda: all(a in hosts.inside.run("ss", "-ltun") for a in (":514", "2.82:80")))
        wait_for(lambda: status_of(hosts.live)["access_logs"])

        started = time.time()
        url = "https://192.0.2.80/FUZZ"
        hosts.outside.run("ffuf", "-s", "-w", str(tmp_path / "words"), "-u", url)
        hosts.outside.run("curl", "-sk", "--http2", "https://192.0.2.80/.git/config")
        wait_for(lambda: {"Web_Probing", "Sensitive_URL_Served"} <= set(hosts.live.logs.notes))
        wait_for(lambda: firewall.blocked == {f"{REMOTE}/32"})
        for line in lines_in(hosts.live.cluster.directory / "manager" / "output.txt"):
            if line.startswith("Muster::"):
                print(line.split(",")[0], f"after {float(line.split()[1]) - started:.1f} s")
        assert "HTTP/2.0" in (tmp_path / "access.log").read_text()

        # A sensor sees this one, and it joins the incident that the log has opened.
        hosts.outside.run("curl", "-s", "http://192.0.2.81/.aws/credentials")
        wait_for(lambda: lines_in(tmp_path / "haproxy.log") and lines_in(tmp_path / "caddy.json"))
        hosts.live.wait_for_alarms(4)
        alarms = [row for row in hosts.live.finish().alarms if "URL" in row["note"]]
    assert {row["log"] for row in alarms} == {"-", f"{tmp_path}/access.log"}
    assert len({row["incident"] for row in alarms}) == 1
    for name in ("nginx.json", "haproxy.log", "caddy.json"):
        result = json.loads(muster("try", "--json", "--no-site", tmp_path / name).stdout)
        assert result["skipped"] == [] and result["alarms"]


def sensitive(numbers):
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime())
    line = '{} - - [{}] "GET /{}/.env HTTP/1.1" 404 5 "-" "curl"\n'
    return "".join(line.format(remote(n % 100), stamp, n) for n in numbers)


@pytest.mark.parametrize("total", sizes(4000, 100_000))
def test_each_line_alarms_once_through_rotations_and_restarts(lab, need, tmp_path, total):
    need("logrotate")
    path = tmp_path / "access.log"
    path.write_text(sensitive([-1]))
    live = lab("broker", workers=1, proxies=1, script=following(path, tmp_path))
    wait_for(lambda: status_of(live)["access_logs"])
    for step in range(20):
        with path.open("a") as stream:
            stream.write(sensitive(range(step * total // 20, (step + 1) * total // 20)))
        if step % 7 == 3:
            live.stop("manager")
        kind = "copytruncate" if step % 2 else "create"
        (tmp_path / "rotate").write_text(f"{path} {{\nrotate 30\nsu root root\n{kind}\n}}\n")
        subprocess.run(["logrotate", "-f", "-s", tmp_path / "s", tmp_path / "rotate"], check=True)
        if step % 7 == 4:
            live.start("manager")
            live.cluster.wait_until_connected()
        time.sleep(0.2)
    live.wait_for_alarms(total, 300)
    live.settle()
    assert Counter(row["uri"] for row in live.logs.alarms) == {
        f"/{n}/.env": 1 for n in range(total)
    }

    path.write_text(sensitive(range(total, total + 2000)))
    live.wait_for_alarms(total + 1)
    live.kill("manager")
    live.start("manager")
    wait_for(lambda: len({row["uri"] for row in live.logs.alarms}) == total + 2000)


def test_logins_bad_lines_and_a_missing_file(lab, tmp_path):
    path, missing = tmp_path / "access.log", tmp_path / "none.log"
    script = following(path, tmp_path) + f'redef Muster::access_logs += {{ "{missing}" }};'
    live = lab("zeromq", workers=1, proxies=1, script=script)
    wait_for(lambda: status_of(live)["access_logs"])
    post = sensitive([0]).replace("GET /0/.env", "POST /wp-login.php")
    path.write_text(post.replace("404", "200") * 12 + post.replace("404", "302") + "junk\n" * 30)
    wait_for(lambda: len(live.logs.notices("Access_Log_Not_Read")) == 2)
    problems = {row["sub"]: row["msg"] for row in live.logs.notices("Access_Log_Not_Read")}
    assert "does not exist" in problems[str(missing)] and "no format" in problems[str(path)]
    shown = {
        log["path"]: (log["lines"], log["bad_lines"]) for log in status_of(live)["access_logs"]
    }
    assert shown == {str(path): (43, 30), str(missing): (0, 0)}
    assert {"Password_Guessing", "Login_After_Guessing"} <= set(live.finish().notes)
