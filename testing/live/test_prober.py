"""From zkg install to a real prober that gets no more answers."""

import subprocess
from contextlib import ExitStack

from support import wait_for
from support.installation import NODES
from support.real_hosts import RealHosts
from support.traffic import REMOTE, SERVER
from zeek_muster.cluster.process import Child

BEHIND, BYSTANDER = "203.0.113.8", "203.0.113.9"
SCRIPT = """
@load muster/respond
redef Muster::block_command = Muster::nft_block + " add";
redef Muster::unblock_command = Muster::nft_block + " delete";
redef Muster::trusted_proxies += { 203.0.113.2/32 };
"""

# The sensor sees only what HAProxy sends on.
HAPROXY = f"""
listen web
    mode http
    timeout connect 9s
    timeout client 9s
    timeout server 9s
    bind 203.0.113.2:80
    option forwardfor
    server server {SERVER}:80 source 203.0.113.2
"""


def test_a_prober_is_blocked_directly_and_through_haproxy(site, need, tmp_path):
    need("haproxy", "nft", "curl", "ethtool")
    with ExitStack() as stack:
        hosts = RealHosts(stack, tmp_path, server=site.host)
        hosts.client.ip("route add local 203.0.113.0/24 dev lo")
        site.host.ip(f"route add 203.0.113.0/24 via {REMOTE}")
        (tmp_path / "haproxy.cfg").write_text(HAPROXY)
        command = [*hosts.client.prefix, "haproxy", "-db", "-f", tmp_path / "haproxy.cfg"]
        stack.enter_context(Child(command, tmp_path / "haproxy.txt"))
        site.install("--skiptests")
        site.configure("broker", NODES.replace("=tap", "=eth0"), SCRIPT)
        site.deploy()
        site.wait_for_workers(2)

        def fetches(client, url, *more):
            curl = ["curl", "-sf", "--noproxy", "*", "-m2", "-o/dev/null", "--interface", client]
            return not subprocess.run([*hosts.client.prefix, *curl, *more, url]).returncode

        form = ("-F", f'a=b;headers="X-Forwarded-For: {BYSTANDER}"')
        fetches(BEHIND, "http://203.0.113.2/.git/config", *form)
        assert fetches(REMOTE, f"http://{SERVER}/.env")
        for client in (REMOTE, BEHIND):
            wait_for(lambda client=client: not fetches(client, f"http://{SERVER}/"))
        assert fetches(BYSTANDER, f"http://{SERVER}/") and fetches(BYSTANDER, "http://203.0.113.2/")

        # Other Zeeks of the site leave the store and the blocks alone.
        site.run("zeekctl", "scripts")
        listing = site.run("zeekctl", "muster.blocks").stdout
        assert listing.count(" blocked ") == 2 and BYSTANDER not in listing
