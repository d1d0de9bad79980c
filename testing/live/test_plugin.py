"""The ZeekControl plugin, and what zkg leaves behind."""

import re

from support import commit_all, wait_for
from support.installation import NODES
from support.traffic import REMOTE, SERVER
from zeek_muster.traffic.synth import Trace

UNBALANCED = NODES.replace("lb_method=af_packet", "lb_method=custom")

BLOCKING = """
@ifdef ( Muster::log_only )
@load muster/respond
redef Muster::url_rule_files += { "RULES" };
redef Muster::block_command = Muster::nft_block + " add";
redef Muster::unblock_command = Muster::nft_block + " delete";
@endif
"""


def test_duplication_is_refused_but_a_broken_check_stops_nothing(site):
    site.install("--skiptests")
    site.configure("broker", UNBALANCED, "this is not Zeek\n")

    def gets_past_the_plugin():
        return "checking configurations" in site.deploy(check=False).stdout

    refused = site.deploy(check=False)
    assert refused.returncode == 1 and "checking configurations" not in refused.stdout
    assert "node.cfg:18: error: [worker-1] nothing balances tap" in refused.stdout
    site.append("etc/zeekctl.cfg", "muster.allow_duplicates = 1\n")
    assert gets_past_the_plugin()

    site.append("etc/zeekctl.cfg", "muster.allow_duplicates = 0\n")
    site.path("bin/zeek-muster").unlink()
    assert gets_past_the_plugin()
    site.path("spool/manager").mkdir()
    site.path("spool/manager/muster-status.json").write_text("{")
    assert site.run("zeekctl", "muster.status", check=False).returncode == 1
    assert "Traceback" not in site.run("zeekctl", "stop").stdout


def test_an_upgrade_keeps_the_site_and_a_removal_lifts_the_blocks(site, need):
    need("nft")
    # zkg names the package after this folder, so the manual's commands say ".".
    site.install("--skiptests", folder="muster-main")
    site.path("etc/muster.rules").write_text("admin\tpath\tprefix\t/admin\nbad\tline\n")
    site.configure("broker", script=BLOCKING.replace("RULES", f"{site.prefix}/etc/muster.rules"))

    def site_files():
        paths = [*site.path("etc").glob("*.*"), site.path("share/zeek/site/local.zeek")]
        return {path.name: path.read_bytes() for path in paths}

    before = site_files()
    (site.repository / "scripts/newer.zeek").touch()
    commit_all(site.repository)
    site.run("zkg", "refresh")
    site.run("zkg", "upgrade", "--force", "--skiptests")
    assert site.path("share/zeek/site/packages/muster-main/newer.zeek").exists()
    assert site_files() == before

    bad_line = "muster.rules:2: error: part 'line' is unknown"
    assert bad_line in site.deploy().stdout.splitlines()[-1]
    site.wait_for_workers(2)
    wait_for(lambda: any("muster.rules:2" in row["message"] for row in site.logs.rows("reporter")))
    wait_for(lambda: bad_line in site.run("zeekctl", "muster.status", check=False).stdout)
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/admin"])
    site.send(trace)
    wait_for(lambda: REMOTE in site.host.run("nft", "list", "ruleset"))

    site.run("env", "-C", site.repository, "zkg", "remove", "--force", ".")
    site.deploy()
    assert REMOTE not in site.host.run("nft", "list", "ruleset")
    assert site.run("zeekctl", "muster.status", check=False).returncode
    assert site_files() == before
    left = site.run("find", site.prefix, "-ipath", "*muster*", "-not", "-type", "d").stdout.split()
    assert sorted(p for p in left if not re.search("/logs/|/spool/tmp/|/zkg/scratch/", p)) == [
        f"{site.prefix}/etc/muster.rules",
        f"{site.prefix}/spool/muster-state/muster.sqlite",
        f"{site.prefix}/spool/muster-state/muster.sqlite.lock",
    ]
    site.run("zeekctl", "stop")
