"""The af_packet_ keys of node.cfg, against the installed Zeek and zeekctl."""

import json
import re
import subprocess

import pytest

from support import PROJECT, muster
from zeek_muster.config.af_packet_rules import KEYS, af_packet_findings
from zeek_muster.config.document import Document
from zeek_muster.config.sections import SectionReader

# What is written, and what is meant. None stands for a value with no one fix.
VALUES = [
    ("buffer_size", "128*1024*1024", "128*1024*1024"),
    ("buffer_size", "(64 * 1024) * 0x400", "(64 * 1024) * 0x400"),
    ("buffer_size", "128MB", "134217728"),
    ("buffer_size", "1.5 GiB", "1610612736"),
    ("buffer_size", "134,217,728", "134217728"),
    ("buffer_size", "1e8", None),
    ("block_size", "64k", "65536"),
    ("block_size", "5000", None),
    ("fanout_id", "-1", None),
    ("fanout_id", "2_3", None),
    ("link_type", "ethernet", None),
    ("fanout_mode", "FANOUT_HASH", "AF_Packet::FANOUT_HASH"),
    ("fanout_mode", "hash", "AF_Packet::FANOUT_HASH"),
    ("fanout_mode", "AF_Packet::FANOUT_LB", None),
    ("checksum_validation_mode", "af_packet::checksum_off", "AF_Packet::CHECKSUM_OFF"),
    ("enable_defrag", "true", "T"),
    ("enable_hw_timestamping", "0", "F"),
    ("block_timeout", "0.5 secs", "0.5 secs"),
    ("block_timeout", "10ms", "10msec"),
    ("block_timeout", "10", None),
]


@pytest.mark.parametrize(("name", "written", "meant"), VALUES)
def test_a_value_passes_or_gets_its_fix(name, written, meant):
    lines = ("[worker]", "lb_procs=2", f"af_packet_{name}={written}")
    (section,) = SectionReader(Document("node.cfg", lines)).sections
    fixes = [finding.mended for finding in af_packet_findings(section, None)]
    assert fixes == ([] if meant == written else [meant and f"af_packet_{name}={meant}"])


def test_zeek_parses_every_value_that_is_meant(zeek):
    script = "".join(f"redef AF_Packet::{name} = {meant};" for name, _, meant in VALUES if meant)
    assert subprocess.run([zeek.binary, "-b", "-a", "-e", script], check=False).returncode == 0


def test_keys_that_the_installed_zeekctl_ignores_are_named_and_stop_no_deploy(zeek, tmp_path):
    (plugin,) = zeek.binary.resolve().parents[1].glob("lib*/zeek/python/*/plugins/zzz_af_packet.py")
    listed = re.search(r"def nodeKeys.*?\]", plugin.read_text(), re.DOTALL)[0]
    ignored = {key for key in KEYS if f'"{key.removeprefix("af_packet_")}"' not in listed}
    nodes = (PROJECT / "node.cfg").read_text().replace("=pf_ring", "=af_packet")
    (tmp_path / "node.cfg").write_text(nodes + "".join(f"{key}=F\n" for key in KEYS))
    findings = json.loads(muster("check", "--files-only", "--json", tmp_path).stdout)["findings"]
    assert set(re.findall(r"zeekctl ignores (\w+)", str(findings))) == ignored
    assert any(each["duplicates"] for each in findings) == (not ignored)
