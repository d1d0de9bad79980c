"""zeek-muster config"""

import shutil
import subprocess
from pathlib import Path

import pytest

from support import PROJECT, assert_one_line, muster
from zeek_muster.config.pins import choose_pins
from zeek_muster.config.probe import cpu_facts

CAPTURES = ["pf_ring", "zc", "af_packet", "erspan"]
TWO_BY_TWO = [
    *("--host", "192.0.2.1", "--host", "192.0.2.2", "--interface", "a0", "--interface", "a1"),
    *("--workers", "3", "--cores", "16"),
]


def test_the_top_level_files_are_its_output(tmp_path):
    assert muster("config", "--workers", 4, "--cores", 8, cwd=tmp_path).returncode == 0
    for name in ("node.cfg", "networks.cfg"):
        assert (tmp_path / name).read_text() == (PROJECT / name).read_text()


@pytest.mark.parametrize("capture", CAPTURES)
def test_check_and_zeekctl_accept_its_files(zeekctl_verdict, tmp_path, capture):
    assert muster("config", *TWO_BY_TWO, "--capture", capture, "-o", tmp_path).returncode == 0
    assert muster("check", "--files-only", tmp_path).stdout == "PASS: no errors\n"
    assert zeekctl_verdict(tmp_path / "node.cfg") == "accepted 16"


@pytest.mark.parametrize("capture", CAPTURES)
def test_zeekctl_installs_its_files(site, capture):
    options = ["--workers", 2, "--interface", "tap", "--network", "2001:db8::/32", "--force"]
    assert not muster("config", *options, "--capture", capture, "-o", site.path("etc")).returncode
    said = site.run("zeekctl", "install").stdout
    assert "ignoring" not in said and "error" not in said
    assert site.run("zeekctl", "nodes").stdout.count("type=worker") == 2


@pytest.mark.parametrize("capture", CAPTURES)
def test_zeek_9_reads_its_zeek_conf(zeek, tmp_path, capture):
    if zeek.version < (9, 0):
        pytest.skip("needs Zeek 9")
    named = [word.replace("192.0.2.", "sensor") for word in TWO_BY_TWO]
    muster("config", *named, "--capture", capture, "--loggers", 2, "--zeek-conf", "-o", tmp_path)
    generator = zeek.binary.with_name("zeek-cluster-layout-generator")
    layout = subprocess.check_output([generator, "-C", tmp_path / "cluster"], text=True)
    assert layout.count("Cluster::WORKER") == 12
    assert layout.count("Cluster::LOGGER") == 2


def test_many_workers_are_advised_to_have_more_loggers(zeekctl_verdict, tmp_path):
    many = ["config", "--workers", 20, "--interface", "a", "--interface", "b", "--cores", 0]
    advice = muster(*many, cwd=tmp_path).stdout
    assert "--loggers 2" in advice and "--proxies 3" in advice
    assert "--loggers" not in muster(*many, "--loggers", 2, "--force", cwd=tmp_path).stdout
    assert (tmp_path / "node.cfg").read_text().count("type=logger") == 2
    assert muster("check", "--files-only", tmp_path).returncode == 0
    assert zeekctl_verdict(tmp_path / "node.cfg") == "accepted 45"


def test_existing_files_are_kept(tmp_path):
    (tmp_path / "networks.cfg").write_text("198.51.100.0/24\n")
    (tmp_path / "zeekctl.cfg").write_text("MailTo = soc\npfringclustertype = 4-tuple\n")
    assert_one_line(muster("config", "--workers", 2, cwd=tmp_path), 2, "zeekctl.cfg", "--force")
    assert not (tmp_path / "node.cfg").exists()
    muster("config", "--workers", 2, "--hash", "inner-5-tuple", "--force", cwd=tmp_path)
    assert (tmp_path / "networks.cfg").read_text() == "198.51.100.0/24\n"
    assert (tmp_path / "zeekctl.cfg").read_text() == (
        "MailTo = soc\nPFRINGClusterType = inner-5-tuple\nPFRINGClusterID = 21\n"
    )
    assert "4-tuple" in (tmp_path / "zeekctl.cfg.bak").read_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--workers 65", "holds 64"),
        ("--workers 17 --capture zc --queues 16", "16 queues"),
        ("--workers 2 --host localhost --host 192.0.2.1", "real address"),
        ("--workers 2 --interface a --interface a", "twice"),
        ("--workers 2 --host 192.0.2.1 --host b --cores 0 --zeek-conf", "hostname"),
        ("--workers 2 --interface a;b", "plain name"),
    ],
)
def test_the_impossible_is_refused(tmp_path, options, words):
    assert_one_line(muster("config", *options.split(), cwd=tmp_path), 2, words)
    assert not any(tmp_path.iterdir())


def test_pins_follow_cores_siblings_and_numa(tmp_path):
    """Two sockets of four cores; CPU n + 8 is the sibling of CPU n."""
    texts = {
        "cpu/online": "0-15",
        "node/node0/cpulist": "0-3,8-11",
        "node/node1/cpulist": "4-7,12-15",
    }
    for cpu in range(16):
        texts[f"cpu/cpu{cpu}/topology/thread_siblings_list"] = f"{cpu % 8},{cpu % 8 + 8}"
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    cpus = cpu_facts(tmp_path)
    assert choose_pins(cpus, [0], 3, reserved=2) == [[1, 2, 3]]
    assert choose_pins(cpus, [1], 4, reserved=2) == [[4, 5, 6, 7]]
    assert choose_pins(cpus, [0, 1], 2, reserved=2) == [[2, 3], [6, 7]]
    assert choose_pins(cpus, [1], 8, reserved=2) == [[2, 3, 4, 5, 6, 7, 14, 15]]
    assert choose_pins(cpus, [1], 13, reserved=2) is None


def test_both_run_on_python_3_9_with_no_library(site, tmp_path):
    pyenv = sorted(Path.home().glob(".pyenv/versions/3.9*/bin/python3.9"))
    python = pyenv[0] if pyenv else shutil.which("python3.9") or pytest.skip("needs Python 3.9")
    site.install("--skiptests")
    launcher = [python, "-IS", site.prefix / "bin/zeek-muster"]
    options = ["--workers", 1, "--capture", "af_packet", "--interface", "tap", "-o", tmp_path]
    site.run(*launcher, "config", *options)
    assert "PASS" in site.run(*launcher, "check", "--fix", tmp_path).stdout
