"""hydra and OpenSSH against real servers, in front of a live cluster."""

import signal
import subprocess
import time
from base64 import b64encode
from contextlib import ExitStack
from hashlib import md5, sha1, sha256

import pytest

from support import sizes, wait_for
from support.traffic import remote
from support.web_hosts import WebHosts
from zeek_muster.cluster.process import Child

RIGHT, WRONG = "Right-pw-7f3a", [f"Wrong-pw-{n:04}" for n in range(25)]
SERVICES = ("ssh://{}", "ftp://{}", "http-get://{}/private/", "http-get://203.0.113.{}/private/")

SCRIPT = """
@load protocols/ssh/detect-bruteforcing
redef Muster::trusted_proxies += { 203.0.113.0/24 };
hook Notice::policy(n: Notice::Info) { print n$note, n$src, current_time(); flush_all(); }
"""

# The account exists only in these servers' own view of /etc.
SERVERS = """
cp /etc/passwd . && echo "guesstest:x:65000:65534::/:/bin/sh" >>passwd
echo "guesstest:$(openssl passwd -5 {password}):19000::::::" >shadow
mount --bind passwd /etc/passwd && mount --bind shadow /etc/shadow
mount -t tmpfs none /run && mkdir -p /run/sshd /run/vsftpd/empty
printf '%s\\n' listen=YES local_enable=YES seccomp_sandbox=NO pam_service_name=vsftpd >vsftpd.conf
vsftpd vsftpd.conf &
exec "$(command -v sshd)" -D -e -f /dev/null -h "$PWD/key0" -o UsePAM=yes -o MaxStartups=200 \\
    -o PidFile=none
"""
NGINX = """server { listen 80; auth_basic x; auth_basic_user_file users; root .;
    location /private/ { try_files /page =404; } }"""
HAPROXY = """listen alone
    bind 0.0.0.0:80
    option forwardfor
    server server 192.0.2.80:80 source 203.0.113.250
"""


@pytest.fixture
def hosts(zeek, namespaces, need, tmp_path):
    need("hydra", "sshd", "ssh", "vsftpd", "nginx", "haproxy", "ethtool", "tcpdump")
    for number in range(6):
        keygen = ["ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", f"key{number}"]
        subprocess.run(keygen, cwd=tmp_path, check=True)
    (tmp_path / "users").write_text(f"guesstest:{{PLAIN}}{RIGHT}\n")
    (tmp_path / "page").write_text("hello")
    script = SCRIPT + f'redef Muster::state_dir = "{tmp_path}/cluster/state";'
    with ExitStack() as stack:
        hosts = WebHosts(stack, zeek, tmp_path, "zeromq", workers=4, script=script)
        hosts.nginx(hosts.inside, "nginx", NGINX, ":80")
        hosts.haproxy(hosts.outside, "haproxy", HAPROXY, ":80")
        servers = ["unshare", "-mpf", "--kill-child", "sh", "-ec", SERVERS.format(password=RIGHT)]
        stack.enter_context(Child([*hosts.inside.prefix, *servers], tmp_path / "servers.txt"))
        wait_for(lambda: all(port in hosts.inside.run("ss", "-ltn") for port in (":21", ":22")))
        hosts.start = lambda side, name, *command: stack.enter_context(
            Child([*side.prefix, *command], tmp_path / f"{name}.txt")
        )
        yield hosts


def target_for(hosts, number, service):
    """Neither client can choose its address, so each source has a target and a route."""
    if "203" in service:
        route = f"local 203.0.113.{number + 1} dev lo table local"
    else:
        route = f"192.0.2.{number + 100} via 192.0.2.1"
    hosts.outside.ip(f"route add {route} src {remote(number)}")
    return service.format(number + 1 if "203" in service else f"192.0.2.{number + 100}")


def forms_of(password):
    data = password.encode()
    hashes = (kind(data).hexdigest()[:16].encode() for kind in (md5, sha1, sha256))
    return [data, b64encode(b"guesstest:" + data), *hashes]


@pytest.mark.parametrize("runs", sizes(4, 20))
def test_hydra_and_an_agent(hosts, tmp_path, runs):
    live, messages = hosts.live, tmp_path / "messages.pcap"
    options = "-i", "lo", "-Z", "root", "-U", "-w", messages
    tcpdump = hosts.start(hosts.inside, "tcpdump", "tcpdump", *options)
    started, clients = {}, []
    for number in range(2 * runs):
        (tmp_path / f"list{number}").write_text("\n".join(WRONG + [RIGHT] * (number < runs)))
        target = target_for(hosts, number, SERVICES[number % 4])
        hydra = "hydra", "-I", "-t", "4", "-l", "guesstest", "-P", f"list{number}", target
        started[remote(number)] = time.time()
        clients.append(hosts.start(hosts.outside, f"hydra{number}", *hydra))
        time.sleep(0.5)
    keys = [word for number in range(1, 6) for word in ("-i", tmp_path / f"key{number}")]
    ssh = "ssh -F none -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    server = target_for(hosts, 50, "guesstest@{}")
    for _ in range(15):
        assert hosts.start(hosts.outside, "ssh", *ssh.split(), *keys, server).wait(60) == 255
    assert all(client.wait(180) is not None for client in clients)
    wait_for(lambda: len(live.logs.notices("Login_After_Guessing")) >= runs, 30)
    logs = live.finish()
    tcpdump.send(signal.SIGTERM)
    tcpdump.wait()

    assert sorted(row["src"] for row in logs.notices("Password_Guessing")) == sorted(started)
    for alarm in logs.alarms:
        print(alarm["msg"])
    logins = {row["src"]: row["msg"] for row in logs.notices("Login_After_Guessing")}
    assert sorted(logins) == sorted(remote(number) for number in range(runs))
    assert "over ssh after" in logins[remote(0)] and "inferred" in logins[remote(0)]
    assert "over ftp as guesstest" in logins[remote(1)]
    for line in (live.cluster.directory / "manager" / "output.txt").read_text().splitlines():
        if "Guessing, " in line:
            note, source, at = line.split(", ")
            print(f"{note} {source} after {float(at) - started[source]:.1f} s")

    files = (path for path in live.cluster.directory.rglob("*") if path.is_file())
    written = b"".join(path.read_bytes() for path in (messages, *files))
    assert b"guesstest" in messages.read_bytes()
    assert [form for each in (RIGHT, *WRONG) for form in forms_of(each) if form in written] == []
