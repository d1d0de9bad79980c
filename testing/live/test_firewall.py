"""What Muster says is blocked is what the firewall has, also when its commands fail."""

import muster_commands
import pytest

from support import SCRIPTS, sizes, wait_for
from support.live import wait_until_equal, write_sendmail
from support.traffic import REMOTE, remote, requests_for

# A failure may come before or after the change.
ROUTER = """cd "$(dirname "$0")" && mkdir -p "$1" || exit
coin=$(od -An -N1 -tu1 /dev/urandom)
[ -e "$2.fails" ] && echo router says no && exit 1
[ -e flaky ] && [ $coin -lt 64 ] && exit 1
if [ $2 = add ]; then touch "$1/${3%/*}"; else rm -f "$1/${3%/*}"; fi
[ ! -e flaky ] || [ $coin -ge 128 ]
"""


class Router:
    def __init__(self, directory):
        self.home = directory / "router"
        self.home.mkdir()
        (self.home / "run").write_text(ROUTER)

    def script(self, table="first"):
        return f"""
            redef Muster::block_command = "sh {self.home}/run {table} add";
            redef Muster::unblock_command = "sh {self.home}/run {table} delete";
            redef Muster::max_blocks_per_minute = 1000;
        """

    def blocked(self, table="first"):
        return {f"{path.name}/32" for path in self.home.glob(f"{table}/*")}


LIVE = f"""
    @load {SCRIPTS}/respond
    redef Muster::state_dir = "muster-state";
    redef Muster::status_file = "status.json";
    event zeek_init() {{ Option::set("Muster::block_dry_run", F); }}
"""


def command(live, name, *words):
    home = live.cluster.directory / "manager"
    return muster_commands.run(muster_commands.parse(name, words), home)


def states(lines):
    return dict(line.split()[:2] for line in lines if "/32 " in line)


def restart(live, script=""):
    live.stop("manager")
    with (live.directory / "test.zeek").open("a") as stream:
        stream.write(script)
    live.start("manager")
    live.cluster.wait_until_connected()


@pytest.mark.parametrize("backend", sizes("zeromq", "broker"))
def test_a_router_that_fails_half_of_the_time(site, backend, tmp_path):
    router, mails, sendmail = Router(tmp_path), tmp_path / "mails", tmp_path / "sendmail"
    (router.home / "flaky").touch()
    write_sendmail(sendmail, mails, "grep '^Subject'")
    site.install("--skiptests")
    site.configure(backend, script="@load muster/respond\n" + router.script())
    site.append("etc/zeekctl.cfg", f"SendMail = {sendmail}\n")
    site.deploy()
    site.wait_for_workers(2)

    def listed():
        return states(site.run("zeekctl", "muster.blocks").stdout.splitlines())

    site.send(requests_for([b"/.env"] * 100))
    wait_for(lambda: len(listed()) == 100)
    # These hold 1, 2, 4, 8 and 15 of the sources.
    for prefix in ("0/31", "2/31", "4/30", "8/29", "16/29", "24/30", "28/31", "30"):
        done = site.run("zeekctl", "muster.unblock", f"198.18.0.{prefix}", check=False)
        said = {
            line.split()[1] for line in done.stdout.splitlines() if line.startswith("unblocked")
        }
        assert bool(said) == (done.returncode == 0) and not said & router.blocked()
    site.deploy()
    site.wait_for_workers(2)
    expected = {f"{remote(n)}/32": "blocked" for n in range(30, 100)}
    wait_until_equal(listed, expected, 400)
    assert router.blocked() == set(expected)
    assert mails.read_text().count("Muster::Block_Failed") == 1
    (router.home / "add.fails").touch()
    refused = site.run("zeekctl", "muster.block", REMOTE, check=False)
    assert refused.returncode == 1 and "router says no" in refused.stdout
    status = site.run("zeekctl", "muster.status", check=False)
    assert status.returncode == 1 and "Muster::Block_Failed" in status.stdout


def test_a_change_is_pending_until_its_command_has_worked(lab, tmp_path):
    router, ours = Router(tmp_path), f"{REMOTE}/32"
    live = lab("broker", workers=1, proxies=1, script=LIVE + router.script())
    for name, action in (("block", "add"), ("unblock", "delete")):
        before = router.blocked()
        (router.home / f"{action}.fails").touch()
        for _ in range(2):
            with pytest.raises(muster_commands.CommandError, match="ended with 1: router says no"):
                command(live, name, REMOTE)
        restart(live)
        assert states(command(live, "blocks")) == {ours: f"{name}-pending"}
        said = [(row["cmd"], row["state"]) for row in live.logs.rows("netcontrol")]
        assert ((name == "block" and "ADD") or "REMOVE", "NetControl::SUCCEEDED") not in said
        assert router.blocked() == before
        (router.home / f"{action}.fails").unlink()
        expected = {ours: "blocked"} if name == "block" else {}
        wait_until_equal(lambda: states(command(live, "blocks")), expected)
        assert router.blocked() == set(expected)
    assert live.finish().notes == ["Block_Failed"]


def test_new_commands_take_the_blocks_over(lab, tmp_path):
    router = Router(tmp_path)
    live = lab("broker", workers=1, proxies=1, script=LIVE + router.script())
    command(live, "block", REMOTE)
    restart(live, router.script("second"))
    wait_until_equal(
        lambda: (router.blocked(), router.blocked("second")), (set(), {f"{REMOTE}/32"})
    )


def test_an_exemption_for_all_that_a_source_did_ends_its_block(lab, tmp_path):
    router, exemptions = Router(tmp_path), tmp_path / "exemptions"
    exemptions.touch()
    script = f"""{LIVE}{router.script()}
        redef Muster::exemption_files += {{ "{exemptions}" }};
        redef Muster::trusted_proxies += {{ 203.0.113.1/32 }};
    """
    live = lab("broker", workers=1, proxies=1, script=script)
    live.send(requests_for([b"/.env"] * 4))
    live.send(requests_for([b"/.git/HEAD"]))
    live.wait_for_alarms(5)
    wait_for(lambda: len(router.blocked()) == 4)
    rules = ("env-file", "env-file", "urls", "scans")
    exemptions.write_text("".join(f"{remote(n)} - - {rule} -\n" for n, rule in enumerate(rules)))
    wait_until_equal(router.blocked, {f"{remote(n)}/32" for n in (0, 3)})
    with pytest.raises(muster_commands.CommandError, match="trusted_proxies"):
        command(live, "block", "203.0.113.1")


@pytest.mark.parametrize("words", ["forever", "Permanently please", "one week", "2 hrs 5"])
def test_words_for_a_duration_are_not_taken_for_the_reason(words):
    try:
        request = muster_commands.parse("block", [REMOTE, *words.split()])
    except muster_commands.CommandError as error:
        assert "is no duration" in str(error)
    else:
        assert request["duration"] == 7200


def test_a_plugin_that_is_slow_to_start_costs_no_block(lab, tmp_path):
    router = Router(tmp_path)
    plugin = """
        function never(p: NetControl::PluginState) { }
        function slow(p: NetControl::PluginState): string { return "slow"; }
        event NetControl::init()
            {
            NetControl::activate(NetControl::PluginState($plugin=NetControl::Plugin($name=slow,
                $can_expire=T, $init=never)), 0);
            }
    """
    live = lab("broker", workers=1, proxies=1, script=LIVE + router.script() + plugin)
    restart(live)
    live.send(requests_for([b"/.env"]))
    live.wait_for_alarms(1)
    live.kill("manager")
    live.start("manager")
    wait_until_equal(router.blocked, {f"{remote(0)}/32"})
