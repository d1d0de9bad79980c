"""Every zeekctl command of Muster's, on a deploy that has every feature on."""

import json
import re

from support import wait_for
from support.following import line
from support.live import lines_in, write_sendmail
from support.traffic import REMOTE, remote, requests_for

EVERYTHING = """@load muster/respond
@load muster/quiet-scans
redef Muster::access_logs += {{ "{0}/access.log" }};
redef Muster::url_rule_files += {{ "{0}/rules" }};
redef Muster::exemption_files += {{ "{0}/exemptions" }};
redef Muster::block_list_file = "{0}/list";
redef Muster::block_command = Muster::nft_block + " add";
redef Muster::unblock_command = Muster::nft_block + " delete";
redef Muster::webhook_url = "http://127.0.0.1:8099/hook";
redef Muster::trusted_proxies += {{ 203.0.113.1/32 }};
redef Muster::trusted_tunnels += {{ 203.0.113.2/32 }};
redef Muster::adopted_notices += {{ SSH::Password_Guessing }};
"""

DIGEST = "echo run >>{0}/runs; echo the digest"

# It fails at the first digest.
SENDMAIL = "grep 'the digest' >{0}/mail && [ $(wc -l <{0}/runs) = 1 ] && exit 1; cat {0}/mail"


def test_each_command_with_and_without_json(site, need, tmp_path):
    need("nft")
    (tmp_path / "rules").write_text(
        "#fields\tname\tpart\thow\tvalue\nmine\tpath\tprefix\t/payroll\n"
    )
    (tmp_path / "exemptions").write_text("203.0.113.9\n")
    (tmp_path / "access.log").touch()
    site.install("--skiptests")
    site.configure("zeromq", script=EVERYTHING.format(tmp_path))
    site.deploy()
    site.wait_for_workers(2)
    said = set()

    def ask(command, *words, check=True):
        said.add((command, "--json" in words))
        text = site.run("zeekctl", f"muster.{command}", *words, check=check).stdout
        return json.loads(text.splitlines()[-1]) if "--json" in words else text

    def refusal(*words):
        return ask(*words, check=False)

    wait_for(lambda: ask("status", "--json")["access_logs"])
    (tmp_path / "access.log").write_text(line(REMOTE))
    site.send(requests_for([b"/payroll"]))
    wait_for(lambda: len(ask("blocks", "--json")["blocks"]) == 2)
    wait_for(lambda: re.search(r"access.log +1 +0 +0 s", ask("status")), 20)
    assert REMOTE in ask("blocks")
    ids = {each["src"]: each["id"] for each in ask("incidents", "--json")["incidents"]}
    assert ids[REMOTE] in ask("incidents", REMOTE)
    assert "acknowledged" in ask("ack", ids[REMOTE], "caf\udce9")
    assert ask("ack", ids[remote(0)], "--json")["ack"] == ids[remote(0)]
    assert "check the id" in refusal("ack", "0123456789ab-1")
    assert "blocked" in ask("block", "198.19.0.0/24")
    assert "198.19.0.0/24" in refusal("exempt", "198.19.0.7")
    assert ask("block", "198.19.1.1", "--json")["block"][0]["state"] == "blocked"
    assert ask("unblock", "198.19.1.1", "--json")["unblock"] == ["198.19.1.1/32"]
    assert "unblocked 198.19.0.0/24" in ask("unblock", "198.19.0.0/24")
    assert "2001:db8:1::/64 is exempt" in ask("exempt", "2001:db8:1::7")
    assert ask("exempt", REMOTE, "--json")["exempt"] == f"{REMOTE}/32"
    assert REMOTE in ask("exemptions") and len(ask("exemptions", "--json")["exemptions"]) == 2
    assert "no longer" in ask("unexempt", "2001:db8:1::7")
    assert ask("unexempt", REMOTE, "--json")["unexempt"] == f"{REMOTE}/32"
    names = re.findall(r"^ +muster\.(\w+)", site.run("zeekctl", "help", check=False).stdout, re.M)
    assert said == {(name, as_json) for name in names for as_json in (False, True)}

    ask("unblock", "all")
    assert [text[0] for text in lines_in(tmp_path / "list")] == ["#"]
    site.run("zeekctl", "stop", "logger")
    ask("ack", ids[REMOTE], "while the logger was down")
    site.run("zeekctl", "start", "logger")
    wait_for(lambda: any("was down" in row["why"] for row in site.logs.rows("muster_operator")))


def test_the_digest_obeys_cron_disable_and_is_tried_again(site, tmp_path):
    write_sendmail(tmp_path / "sendmail", tmp_path / "mails", SENDMAIL.format(tmp_path))
    (tmp_path / "digest").write_text(DIGEST.format(tmp_path))
    site.install("--skiptests")
    site.configure("broker")
    settings = f"SendMail = {tmp_path}/sendmail\nMailHostUpDown = 0\nMinDiskSpace = 0\n"
    settings += f"muster.digest_hour = 0\nmuster.digest_command = sh {tmp_path}/digest\n"
    site.append("etc/zeekctl.cfg", settings)
    site.run("zeekctl", "install")
    for words in (["disable"], [], ["enable"]):
        site.run("zeekctl", "cron", *words)
    wait_for(
        lambda: site.run("zeekctl", "cron") and "the digest" in lines_in(tmp_path / "mails"), 30
    )
    site.run("zeekctl", "cron")
    assert len(lines_in(tmp_path / "runs")) == 2
