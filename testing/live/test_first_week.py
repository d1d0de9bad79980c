"""The manual's first week and its upgrade, as they are written, outside the checkout."""

import re
import subprocess
import sys

import pytest

from support import (
    PROJECT,
    TRACES,
    commit_all,
    commit_project,
    copy_project,
    unpack_release,
    wait_for,
)
from support.live import blocked_in, lines_in, write_sendmail
from support.traffic import REMOTE, SERVER, remote, requests_for
from zeek_muster import __version__
from zeek_muster.traffic.synth import Trace

pytestmark = pytest.mark.soak

DRY_RUN = "redef Muster::block_dry_run = T;\n"
LOCAL_ZEEK = "share/zeek/site/local.zeek"


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """Muster's wheel and all that pip needs, since the site has no uplink."""
    folder = tmp_path_factory.mktemp("wheels")
    project = commit_project(folder / "project")
    pip = [sys.executable, "-m", "pip", "wheel", "-q", "-w", folder]
    subprocess.run([*pip, project, "hatchling"], check=True)
    return folder


class Reader:
    """An operator who types the manual's blocks in a clone, and answers yes."""

    def __init__(self, site, wheels):
        self.site = site
        self.clone, self.venv = site.directory / "clone", site.directory / "venv"
        self.profile = f"export PIP_NO_INDEX=1 PIP_FIND_LINKS={wheels}; cd {self.clone}\n"
        site.keep_zkg_offline()
        site.configure("broker")

    def blocks(self, page):
        text = (PROJECT / "docs" / page).read_text().replace("/opt/muster", str(self.venv))
        return re.findall(r"^```\w+\n(.*?)^```", text, re.S | re.M)

    def type(self, commands):
        script = f"{self.profile}\n{commands}"
        self.profile += "".join(re.findall(r"^alias .*\n", commands, re.M))
        return self.site.run("sh", "-c", 'yes | bash -O expand_aliases -ec "$0"', script).stdout

    def is_blocked(self, address):
        return address in blocked_in(self.site.host)

    def leak_to(self, client):
        trace = Trace()
        trace.fetch(0, client, SERVER, [b"/.git/config"], 200)
        self.site.wait_for_workers(2)
        self.site.send(trace)


@pytest.mark.parametrize("source", ["clone", "url-and-wheel"])
def test_the_first_week(site, need, wheels, tmp_path, source):
    need("nft")
    reader, mails = Reader(site, wheels), tmp_path / "mails"
    install, rehearse, deploy, mail, blocking, block = reader.blocks("first-week.md")
    url = f"file://{commit_project(tmp_path / 'zeek-muster')}"
    subprocess.run(["git", "clone", "-q", url, reader.clone], check=True)
    if source != "clone":
        (wheel,) = wheels.glob("zeek_muster-*.whl")
        install = install.replace("zkg install .", f"zkg install {url}")
        install = install.replace("pip install .", f"pip install {wheel}")
    reader.type(install)

    typed = [line[2:] for line in rehearse.splitlines() if line.startswith("$ ")]
    assert reader.type("\n".join(typed)).splitlines() == rehearse.splitlines()[len(typed) :]

    site.append(LOCAL_ZEEK, "@load packages\n")
    said = reader.type(deploy)
    assert f"Muster {__version__}" in said and "192.0.2.7/32" in said

    write_sendmail(tmp_path / "sendmail", mails)
    site.append("etc/zeekctl.cfg", mail.replace("= 7", "= 0") + f"SendMail = {tmp_path}/sendmail\n")
    site.append(LOCAL_ZEEK, blocking)
    site.deploy()
    reader.leak_to("203.0.113.1")
    wait_for(lambda: any("answered 200 to 203.0.113.1" in line for line in lines_in(mails)))
    assert "To: soc@example.com" in lines_in(mails)
    wait_for(lambda: [row["action"] for row in site.logs.rows("muster_block")] == ["dry-run"])
    assert not reader.is_blocked("203.0.113.1")
    site.run("zeekctl", "cron")
    wait_for(lambda: "in the background" in mails.read_text())

    site.path(LOCAL_ZEEK).write_text(site.path(LOCAL_ZEEK).read_text().replace(DRY_RUN, ""))
    site.deploy()
    reader.leak_to("203.0.113.2")
    wait_for(lambda: reader.is_blocked("203.0.113.2"))
    assert re.search(r"203.0.113.9/32 +blocked.*unblocked 203.0.113.9", reader.type(block), re.S)
    assert not reader.is_blocked("203.0.113.9")
    site.run("zeekctl", "stop")


def test_an_upgrade_with_open_incidents_and_blocks(site, need, wheels, tmp_path):
    need("nft")
    reader, origin = Reader(site, wheels), tmp_path / "origin"
    subprocess.run(["git", "init", "-q", "-b", "main", origin], check=True)
    unpack_release("884bdc6", origin)
    # The earlier release needs libraries that this one does not.
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "-q", "-d", wheels, origin], check=True
    )
    commit_all(origin)
    subprocess.run(["git", "clone", "-q", origin, reader.clone], check=True)
    install, *_, blocking, _ = reader.blocks("first-week.md")
    reader.type(install)
    site.append(LOCAL_ZEEK, "@load packages\n" + blocking.replace(DRY_RUN, ""))
    site.append(LOCAL_ZEEK, "redef Muster::never_block = {};\n")
    site.deploy()
    site.wait_for_workers(2)
    site.send(requests_for([b"/.env"]))
    site.send(TRACES / "address-scan.pcap")
    reader.type(f"zeekctl muster.block 203.0.113.9 12h; zeekctl muster.exempt {SERVER}")

    def listed(command):
        return re.findall(r"^(\S+) +(\S+) +(\S+)", reader.type(f"zeekctl muster.{command}"), re.M)

    wait_for(lambda: len(listed("incidents")) == 3 and reader.is_blocked(remote(0)))
    before = {command: sorted(listed(command)) for command in ("incidents", "blocks", "exemptions")}
    assert REMOTE in str(before["incidents"])

    subprocess.run(["git", "rm", "-rq", "."], cwd=origin, check=True)
    copy_project(origin)
    commit_all(origin)
    upgrade, deploy = reader.blocks("deploy.md")[-1].rstrip().rsplit("\n", 1)
    reader.type(upgrade)
    assert "the manager still runs another version" in reader.type("zeekctl muster.status")
    site.run(*deploy.split())
    site.wait_for_workers(2)

    status = reader.type("zeekctl muster.status; zeek-muster --version")
    assert status.count(__version__) == 2 and "another version" not in status
    assert {command: sorted(listed(command)) for command in before} == before
    assert reader.is_blocked(remote(0)) and reader.is_blocked("203.0.113.9")
    site.send(requests_for([b"/.env"]))
    (alarm,) = wait_for(lambda: site.logs.alarms)
    assert alarm["incident"] in str(before["incidents"]) and not site.logs.notices()
    site.run("zeekctl", "stop")
