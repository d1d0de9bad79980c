"""A real client, a real server and nftables."""

import re
import subprocess
import time
from contextlib import ExitStack

import muster_commands
import pytest

from support import SCRIPTS, sizes, wait_for
from support.live import Firewall, lines_in, wait_until_equal
from support.real_hosts import RealHosts
from support.traffic import REMOTE, SERVER, remote, requests_for

SCRIPT = f"""
@load {SCRIPTS}/respond
redef Muster::block_command = Muster::nft_block + " add";
redef Muster::unblock_command = Muster::nft_block + " delete";
redef Muster::block_duration = 3sec;
redef Muster::status_file = "status.json";
event zeek_init() {{ Option::set("Muster::block_dry_run", F); }}
"""

# It answers as a router would that has the rule already.
SECOND_PLUGIN = """
global dropped: set[subnet];
function other_name(p: NetControl::PluginState): string { return "other"; }
function other_add(p: NetControl::PluginState, r: NetControl::Rule): bool
    {
    if ( r$entity$ip in dropped )
        event NetControl::rule_exists(r, p, "");
    else
        event NetControl::rule_added(r, p, "");
    add dropped[r$entity$ip];
    print fmt("other drops %s", r$entity$ip);
    flush_all();
    return T;
    }
function other_remove(p: NetControl::PluginState, r: NetControl::Rule, reason: string): bool
    {
    event NetControl::rule_removed(r, p, "");
    delete dropped[r$entity$ip];
    print fmt("other lifts %s", r$entity$ip);
    flush_all();
    return T;
    }
event NetControl::init()
    {
    NetControl::activate(NetControl::PluginState($plugin=NetControl::Plugin($name=other_name,
        $can_expire=F, $add_rule=other_add, $remove_rule=other_remove)), 0);
    }
"""


def command(live, name, *words):
    return muster_commands.run(
        muster_commands.parse(name, words), live.cluster.directory / "manager"
    )


def other_plugin(live):
    lines = lines_in(live.cluster.directory / "manager" / "output.txt")
    return [line.removeprefix("other ") for line in lines if line.startswith("other ")]


def actions(live):
    return [row["action"] for row in live.logs.rows("muster_block")]


@pytest.mark.parametrize("backend", sizes("broker", "zeromq"))
def test_a_client_is_blocked_for_longer_each_time(lab, need, backend, tmp_path):
    need("curl", "nft", "ethtool")
    with ExitStack() as stack:
        live = lab(
            backend,
            workers=1,
            proxies=1,
            script=SCRIPT,
            interface="af_packet::eth0",
            before_start=lambda network: RealHosts(stack, tmp_path, server=network),
        )

        def fetches(path):
            curl = ["curl", "-s", "--noproxy", "*", "-m1", "-o/dev/null", f"http://{SERVER}{path}"]
            return not subprocess.run([*live.prepared.client.prefix, *curl]).returncode

        def gets_blocked():
            assert fetches("/.git/config")
            wait_for(lambda: not fetches("/index.html"))

        for ends in (1, 2):
            gets_blocked()
            wait_for(lambda n=ends: actions(live).count("end") == n and fetches("/index.html"))
        gets_blocked()

        # The firewall loses the block, and the next request that gets through brings it back.
        live.network.run("nft", "flush", "set", "inet", "muster", "blocked4")
        wait_for(lambda: not fetches("/.git/config"), 9)

        began = time.monotonic()
        assert command(live, "unblock", REMOTE) == [f"unblocked {REMOTE}/32"]
        wait_for(lambda: fetches("/index.html"), 9)
        print(f"let in after {time.monotonic() - began:.1f} s")
        assert fetches("/.git/config")
        wait_for(lambda: "refuse" in actions(live))
        assert fetches("/index.html")
        rows = [row for row in live.finish().rows("muster_block") if row["action"] == "block"]
        assert [round(float(row["until"]) - float(row["ts"])) for row in rows] == [3, 6, 12]


@pytest.mark.parametrize("backend", sizes("broker", "zeromq"))
def test_a_renewed_block_ends_in_a_second_plugin(lab, backend, tmp_path):
    firewall = Firewall(tmp_path)
    foreign = "event NetControl::init_done() { NetControl::drop_address(203.0.113.1, 1hr); }"
    script = f"""
        {firewall.script}{SECOND_PLUGIN}
        redef Muster::block_duration = 3sec;
        @if ( Cluster::node == "manager" )
        {foreign}
        @endif
    """
    live = lab(backend, workers=1, proxies=1, script=script)
    for _ in range(5):
        live.send(requests_for([b"/.env"]))
        time.sleep(1)
    ours = f"{remote(0)}/32"
    wait_until_equal(
        lambda: other_plugin(live), ["drops 203.0.113.1/32", f"drops {ours}", f"lifts {ours}"]
    )
    wait_for(lambda: "end" in actions(live))
    assert "renew" in actions(live) and firewall.blocked == {ours}

    # With no store, a manager that stops lifts its blocks.
    live.send(requests_for([b"/.env"]))
    wait_for(lambda: len(other_plugin(live)) == 4)
    live.finish()
    assert other_plugin(live)[-1] == f"lifts {ours}" and firewall.calls[-1] == f"delete {ours}"


@pytest.mark.parametrize("backend", sizes("broker", "zeromq"))
def test_a_dry_run_runs_no_command(lab, backend, tmp_path):
    firewall = Firewall(tmp_path)
    script = f"""
        {firewall.script}
        redef Muster::status_file = "status.json";
        event zeek_init() &priority=-1 {{ Option::set("Muster::block_dry_run", T); }}
        event Muster::incident_logged(info: Muster::IncidentInfo)
            {{
            Option::set("Muster::block_dry_run", F);
            NetControl::drop_address(203.0.113.1, 1hr);
            Option::set("Muster::block_dry_run", T);
            }}
    """
    live = lab(backend, workers=1, proxies=1, script=script)
    live.send(requests_for([b"/.env"]))
    assert "dry-run" in command(live, "block", REMOTE)[1]
    wait_until_equal(lambda: actions(live), ["dry-run"] * 2)
    command(live, "unblock", "all")
    assert "not supported" in [row["msg"] for row in live.finish().rows("netcontrol")]
    assert firewall.calls == []


def test_a_rule_of_the_site_stands_beside_a_block(lab, tmp_path):
    script = f"""
        {Firewall(tmp_path).script}{SECOND_PLUGIN}
        redef Muster::status_file = "status.json";
        event NetControl::rule_added(r: NetControl::Rule, p: NetControl::PluginState, msg: string)
            {{
            if ( Cluster::node == "manager" && r$location == "Muster" )
                NetControl::drop_address({REMOTE}, 1hr, "site");
            }}
    """
    live = lab("broker", workers=1, proxies=1, script=script)
    command(live, "block", REMOTE)
    wait_until_equal(lambda: other_plugin(live), [f"drops {REMOTE}/32"] * 2)
    assert command(live, "unblock", REMOTE) == [f"unblocked {REMOTE}/32"]
    assert len(other_plugin(live)) == 2


def test_a_burst_is_one_transaction_and_a_refused_block_fails_alone(lab, need):
    need("nft")
    script = SCRIPT.replace("3sec", "1hr") + "redef Muster::max_blocks_per_minute = 1000;"
    live = lab("broker", workers=1, proxies=1, script=script)

    def in_nftables():
        rules = live.network.run("nft", "list", "ruleset")
        return set(re.findall(r"(198\.18\.[\d.]+) timeout", rules))

    def transactions():
        """Each makes the rules anew, with the next two handles."""
        rules = live.network.run("nft", "--handle", "list", "chain", "inet", "muster", "prerouting")
        return int(re.findall(r"drop # handle (\d+)", rules)[-1]) // 2

    live.send(requests_for([b"/.env"] * 200))
    wait_until_equal(in_nftables, {remote(n) for n in range(200)})
    assert transactions() < 50

    # nftables takes no entry that overlaps another.
    live.network.run("nft", "add element inet muster blocked4 { 198.18.0.210/31 }")
    live.send(requests_for([b"/.env"] * 220))
    refused = {"198.18.0.210", "198.18.0.211"}
    wait_until_equal(in_nftables, {remote(n) for n in range(220)} - refused)
    wait_until_equal(
        lambda: {row["src"] for row in live.logs.rows("muster_block") if row["action"] == "fail"},
        refused,
    )
