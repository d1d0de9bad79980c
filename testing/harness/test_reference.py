"""amplify counts a seed's alarms with fewer of Zeek's scripts, and must find the same."""

import json
import shutil

import pytest

from support import SCRIPTS, TRACES, muster
from support.logs import standalone
from support.traffic import REMOTE, SERVER, port_scans
from zeek_muster.traffic.synth import http_reply, http_request


@pytest.mark.parametrize("feed", ["gre", "vxlan"])
def test_the_manifest_expects_what_a_whole_zeek_finds(zeek, tmp_path, feed):
    trace = port_scans(1, range(1, 31))
    for port in (80, 4711):
        connection = trace.connection(0, REMOTE, SERVER, port).open()
        connection.request(http_request(b"/.env")).reply(http_reply(404))
    plain, seed, copies = (tmp_path / f"{name}.pcap" for name in ("plain", "seed", "copies"))
    assert muster("mirror", trace.write(plain), "--feed", feed, "-o", seed).returncode == 0

    site = TRACES / "networks.cfg"
    done = muster("amplify", seed, "--factor", 2, "--networks", site, "-o", copies, "--json")

    trust = "redef Muster::trusted_tunnels += { 203.0.113.253/32 };"
    assert len(standalone(zeek, tmp_path, seed, trust).alarms) == 3
    assert json.loads(done.stdout)["expected_alarms"] == 6


@pytest.mark.soak
def test_a_script_may_load_the_installed_package(zeek, tmp_path):
    shutil.copytree(SCRIPTS, tmp_path / "muster")
    (tmp_path / "mine.zeek").write_text("@load muster\n")
    run = (
        "run",
        TRACES / "paper.pcap",
        "--workers",
        1,
        "--load",
        "mine",
        "--out",
        tmp_path / "out",
    )
    done = muster(*run, env={"ZEEKPATH": f"{tmp_path}:{zeek.search_path}"})
    assert "PASS: found 2 of 2" in done.stdout, done.stderr
