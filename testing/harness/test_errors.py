"""Every failure is one line and an exit code, and leaves nothing behind."""

import json
import os
import signal
import subprocess

import pytest

from support import MUSTER, TRACES, assert_one_line, muster, processes_under, wait_for
from zeek_muster.cluster import zeek as zeek_module
from zeek_muster.config import installation
from zeek_muster.errors import InputError

PAPER = TRACES / "paper.pcap"

BAD_FILES = {
    "No such file": None,
    "is empty": b"",
    "cut off": PAPER.read_bytes()[:5000],
    "not a capture": b"just some text\n",
    "no packets": PAPER.read_bytes()[:24],
}


@pytest.mark.parametrize("command", ["amplify", "run"])
@pytest.mark.parametrize("words", BAD_FILES)
def test_bad_file(request, tmp_path, command, words):
    if command == "run":
        request.getfixturevalue("zeek")
    trace = tmp_path / "in.pcap"
    if BAD_FILES[words] is not None:
        trace.write_bytes(BAD_FILES[words])
    done = muster(command, trace, "--factor", 2, "--out", tmp_path / "out")
    assert_one_line(done, 2, str(trace), words)
    assert set(tmp_path.iterdir()) <= {trace}


@pytest.mark.parametrize("factor", ["0", "-1", "1.5", "many", "", "1000001"])
def test_bad_factor(tmp_path, factor):
    done = muster("amplify", PAPER, "--factor", factor, "-o", tmp_path / "out")
    assert_one_line(done, 2, "--factor", "from 1 to 1,000,000")
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten_without_force(tmp_path):
    out = tmp_path / "out.pcap"
    out.write_text("precious")
    assert_one_line(muster("amplify", PAPER, "--factor", 2, "-o", out), 2, "--force")
    assert out.read_text() == "precious"
    assert muster("amplify", PAPER, "--factor", 1, "-o", out, "--force").returncode == 0
    assert out.stat().st_size == PAPER.stat().st_size


def test_force_spares_a_directory_that_is_not_a_result(zeek, tmp_path):
    (tmp_path / "thesis.tex").touch()
    assert_one_line(muster("run", PAPER, "--out", tmp_path, "--force"), 2, "other files")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_disk_that_fills_during_a_run(zeek, namespaces, tmp_path):
    (tmp_path / "fill.zeek").write_text("""
        @if ( Cluster::local_node_type() == Cluster::LOGGER )
        event zeek_init() { system("head -c 9M /dev/zero >filler 2>&1"); }
        @endif
    """)
    run = [*MUSTER, "run", PAPER, "--workers", "1", "--load", "fill.zeek", "--out", "disk/out"]
    script = 'mkdir disk && mount -t tmpfs -o size=8M none disk && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", script, "sh", *run]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert_one_line(done, 2, f"{tmp_path}/disk: the disk is full", "--out")


def test_a_full_disk(tmp_path):
    assert_one_line(muster("amplify", PAPER, "--factor", 2, "-o", "/dev/full"), 2, "No space")


def test_a_broken_script(zeek, tmp_path):
    (tmp_path / "bad.zeek").write_text("this is no script")
    done = muster("run", PAPER, "--load", tmp_path / "bad.zeek", "--out", tmp_path / "out")
    assert_one_line(done, 2, "bad.zeek, line 1")


def test_no_zeek(monkeypatch):
    monkeypatch.setattr(installation, "_USUAL_PREFIXES", ())
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("ZEEK_PREFIX", raising=False)
    with pytest.raises(InputError, match=r"install 8\.0"):
        zeek_module.find_zeek()


def test_zero_of_zero_is_no_pass(zeek, tmp_path):
    done = muster("run", TRACES / "innocent.pcap", "--workers", 1, "--out", tmp_path, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["expected"], result["found"]) == (1, 0, 0)


def test_a_wrong_count_fails(zeek, tmp_path):
    done = muster("run", PAPER, "--workers", 1, "--expect", 3, "--out", tmp_path)
    assert done.returncode == 1
    assert "FAIL: found 2 of 3" in done.stdout
    assert [path.name for path in tmp_path.rglob("muster_alarm*")] == ["muster_alarm.log"]


@pytest.mark.parametrize("accident", ["dead node", "ctrl-c"])
def test_an_accident_during_a_run(zeek, tmp_path, accident):
    command = [*MUSTER, "run", PAPER, "--factor", "200", "--out", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        wait_for(lambda: list(tmp_path.rglob("state.json")))
        if accident == "ctrl-c":
            running.send_signal(signal.SIGINT)
        else:
            (proxy,) = (pid for pid, name in processes_under(tmp_path).items() if name == "proxy-1")
            os.kill(proxy, signal.SIGKILL)
        running.stderr = running.communicate(timeout=60)[1]
        assert_one_line(
            running, *((130, "interrupted") if accident == "ctrl-c" else (1, "proxy-1"))
        )
        running.stderr = None
    assert not list(tmp_path.iterdir())
    assert not processes_under(tmp_path)


def test_ctrl_c_during_amplify(tmp_path):
    command = [*MUSTER, "amplify", PAPER, "--factor", "8000", "-o", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        wait_for(lambda: list(tmp_path.iterdir()))
        running.send_signal(signal.SIGINT)
        assert running.communicate()[1] == "zeek-muster: interrupted\n"
    assert running.returncode == 130
    assert not list(tmp_path.iterdir())
