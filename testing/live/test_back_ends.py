"""A block counts as placed only while the firewall really has it."""

import socket
import subprocess
import threading

import muster_commands

from support import SCRIPTS, wait_for
from support.following import line
from support.live import Firewall, lines_in, wait_until_equal
from support.traffic import REMOTE, remote
from zeek_muster.cluster.namespace import Namespace
from zeek_muster.cluster.process import Child

OURS = f"{REMOTE}/32"
IN_EARNEST = 'event zeek_init() { Option::set("Muster::block_dry_run", F); }'


def status_of(name, *words):
    return subprocess.run(["sh", SCRIPTS / "respond" / name, *words], timeout=60).returncode


def test_nginx_block_fails_if_the_reload_does(namespaces, need, tmp_path):
    need("nginx")
    (tmp_path / "blocks").mkdir()
    (tmp_path / "cfg").write_text(f"daemon off; pid {tmp_path}/pid; error_log stderr; events {{}}")
    command = ["nginx", "-e", "stderr", "-c", tmp_path / "cfg"]
    with Namespace(tmp_path) as host, Child([*host.prefix, *command], tmp_path / "nginx.txt"):
        wait_for(lambda: lines_in(tmp_path / "pid"))
        (tmp_path / "cfg").write_text("a mistake")
        assert status_of("nginx-block", tmp_path / "blocks", tmp_path / "pid", "add", OURS) == 1


def test_haproxy_block_fails_if_haproxy_is_silent(need, tmp_path_factory):
    need("socat")
    path = tmp_path_factory.mktemp("ha") / "admin"

    def hang_up():
        with listener.accept()[0] as client:
            client.recv(1000)

    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        threading.Thread(target=hang_up, daemon=True).start()
        assert status_of("haproxy-block", path, "blocks", "add", OURS) == 1


def test_nft_block_takes_long_timeouts_and_a_covered_prefix(namespaces, need, tmp_path):
    need("nft")
    with Namespace(tmp_path) as host:
        host.run("sh", SCRIPTS / "respond/nft-block", "add", "198.51.100.0/24", "200000000")
        host.run("sh", SCRIPTS / "respond/nft-block", "delete", OURS)
        assert "198.51.100.0/24 timeout 2314d" in host.run("nft", "list", "ruleset")
        host.run("sh", SCRIPTS / "respond/nft-block", "add", f"{remote(1)}/32", "60")
        host.run("sh", SCRIPTS / "respond/nft-block", "check", f"{remote(1)}/32")


def test_blocks_return_after_a_reload_of_nftables(lab, need):
    need("nft")
    script = f"""@load {SCRIPTS}/respond
        redef Muster::block_command = Muster::nft_block + " add";
        redef Muster::unblock_command = Muster::nft_block + " delete";
        redef Muster::status_file = "status.json"; {IN_EARNEST}"""
    live = lab("broker", workers=1, proxies=1, script=script)
    muster_commands.run(
        muster_commands.parse("block", [REMOTE]), live.cluster.directory / "manager"
    )
    live.network.run("nft", "flush", "ruleset")
    wait_for(lambda: REMOTE in live.network.run("nft", "list", "ruleset"), 15)


def test_the_list_loses_the_blocks_of_a_damaged_store(following, tmp_path):
    script = f"""redef Muster::block_list_file = "{tmp_path}/list";
        redef Muster::state_dir = "{tmp_path}/state"; {IN_EARNEST}"""
    live = following(script)
    live.write("a.log", line(REMOTE))
    wait_until_equal(lambda: lines_in(tmp_path / "list"), [OURS])
    live.finish()
    (tmp_path / "state" / "muster.sqlite").write_text("damaged" * 1000)
    following(script)
    wait_for(lambda: OURS not in lines_in(tmp_path / "list"), 15)


def test_long_commands_arrive_whole(following, tmp_path):
    firewall, padding = Firewall(tmp_path), "x" * 3000
    live = following(firewall.script.replace(' add"', f' add{padding}"'))
    live.write("a.log", "".join(line(remote(number)) for number in range(200)))
    expected = {(f"add{padding}", f"{remote(number)}/32") for number in range(200)}
    wait_until_equal(lambda: {tuple(call.split()[:2]) for call in firewall.calls}, expected)
