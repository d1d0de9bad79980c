"""What `check` makes of a host."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from support import MUSTER, PROJECT, muster
from zeek_muster.cluster.namespace import Namespace
from zeek_muster.config import probe
from zeek_muster.config.check import Files, review
from zeek_muster.config.host_rules import host_findings

TEMPLATE = (PROJECT / "node.cfg").read_text()
CARD = {"up": True, "offloads": [], "queues": 16, "numa": 0}
SOUND = {
    "cpus": [{"cpu": cpu, "core": cpu, "numa": 0} for cpu in range(8)],
    "interfaces": {"eth0": CARD},
    "ring_module": True,
    "libpcap": {"worker-1": {"path": "/lib/libpcap.so", "pf_ring": True}},
}


def findings(tmp_path, nodes=TEMPLATE, **facts):
    (tmp_path / "node.cfg").write_text(nodes)
    files = Files(tmp_path / "node.cfg", PROJECT / "networks.cfg", tmp_path / "none")
    (members,) = review(files, files.read(), True).hosts
    return list(host_findings(members, {**SOUND, **facts}))


def test_a_sound_host_has_no_finding(tmp_path):
    assert findings(tmp_path) == []


@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ("error: [worker-1] the pf_ring module", {"ring_module": False}),
        ("uses /x,", {"libpcap": {"worker-1": {"path": "/x", "pf_ring": False}}}),
        ("advice: [worker-1] cannot tell", {"libpcap": {"worker-1": {}}}),
        ("PCAP_NO_PF_RING is set in the environment", {"ring_is_off": True}),
        ("has no CPU 6", {"cpus": SOUND["cpus"][:6]}),
        ("not on NUMA node 1", {"interfaces": {"eth0": {**CARD, "numa": 1}}}),
        ("are one core", {"cpus": [{**cpu, "core": cpu["cpu"] // 2} for cpu in SOUND["cpus"]]}),
        ("4 workers read the 16 queues", {"nodes": TEMPLATE.replace("=eth0", "=zc:eth0")}),
    ],
)
def test_each_fault_is_named(tmp_path, words, changes):
    (finding,) = findings(tmp_path, **changes)
    assert words in str(finding)


def test_ntops_plugin_needs_the_module_but_not_the_libpcap(tmp_path):
    nodes, plain = TEMPLATE.replace("=eth0", "=pf_ring::eth0"), {"path": "/x", "pf_ring": False}
    assert findings(tmp_path, nodes, libpcap={"worker-1": plain}) == []
    assert [each.duplicates for each in findings(tmp_path, nodes, ring_module=False)] == [True]


@pytest.mark.parametrize(
    ("library", "module", "refused_or_advised"),
    [
        ([8, 8, 0], [8, 8, 0], []),
        ([8, 8, 0], [8, 6, 1], []),
        ([8, 8, 0], [8, 6, 0], [(True, False)]),
        ([8, 0, 0], [8, 4, 0], [(True, False)]),
        ([9, 0, 0], [8, 8, 0], [(False, True)]),
        ([8, 7, 0], [8, 8, 0], [(False, True)]),
    ],
)
def test_a_library_and_a_module_of_two_releases(tmp_path, library, module, refused_or_advised):
    libpcap = {"worker-1": {"path": "/x", "pf_ring": True, "release": library}}
    found = findings(tmp_path, libpcap=libpcap, module_release=module)
    assert [(each.duplicates, each.advice) for each in found] == refused_or_advised


def test_the_probe_reads_both_releases(need, tmp_path):
    need("cc")
    source = 'char m[] = "PCAP_PF_RING_CLUSTER_ID";'
    source += "void pfring_version_noring(unsigned *v) { *v = 0x080601; }"
    library = str(tmp_path / "libpcap.so")
    command = ["cc", "-shared", "-fPIC", "-o", library, "-x", "c", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    assert probe.libpcap_facts("/no/zeek", {}, library)["release"] == [8, 6, 1]
    (tmp_path / "info").write_text("PF_RING Version          : 8.8.0 (8.8.0-stable:0123abc)\n")
    assert probe.module_release(tmp_path / "info") == [8, 8, 0]


def test_a_packet_source_that_this_zeek_lacks(zeek, tmp_path):
    (tmp_path / "node.cfg").write_text("[z]\ntype=standalone\nhost=localhost\ninterface=xyz::lo")
    printed = muster("check", tmp_path).stdout
    assert re.search("node.cfg:4: error: .* no packet source 'xyz'.* one of .*pcap", printed)


def test_real_interfaces(namespaces, need, tmp_path):
    need("ethtool")
    config = [*MUSTER, "config", "--workers", "1", "--capture", "af_packet", "--cores", "0"]
    subprocess.run([*config, "--interface", "tap"], cwd=tmp_path, check=True)
    with Namespace(tmp_path) as network:

        def check():
            command = [*network.prefix, *MUSTER, "check", tmp_path]
            return subprocess.run(command, capture_output=True, text=True).stdout

        assert "has no interface tap" in check()
        network.add_cable("feed", "tap")
        assert check() == "PASS: no errors\n"
        network.run("ethtool", "-K", "tap", "gro", "on")
        network.ip("link set tap down")
        assert "ethtool -K tap gro off" in check() and "tap is down" in check()


def test_the_probe_runs_alone_and_follows_the_library_path(zeek, tmp_path):
    usual = probe.libpcap_facts(str(zeek.binary), {}, "")["path"]
    marked = tmp_path / usual.rpartition("/")[2]

    marked.write_bytes(Path(usual).read_bytes() + b"PCAP_PF_RING_CLUSTER_ID")
    sections = {"own": {"LD_LIBRARY_PATH": str(tmp_path)}}
    for binary in (zeek.binary, tmp_path / "not-copied-yet"):
        question = {"zeek": str(binary), "devices": ["lo"], "ring_sections": sections}
        command = probe.shell_command({**question, "likely": {"own": usual}})
        facts = json.loads(subprocess.check_output(command, shell=True, cwd="/"))
        assert facts["libpcap"]["own"] == {"path": str(marked), "pf_ring": True}
