"""Compressed logs, and things in a log folder that are no logs."""

import bz2
import json
import os
import subprocess

import pytest
from xopen import xopen

from support import MUSTER, muster
from support.logs import standalone
from support.traffic import REMOTE, SERVER, with_heartbeat
from zeek_muster.traffic.synth import Trace


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_every_compression_is_read(real_logs, answer, tmp_path, suffix):
    for path in real_logs["tsv"].glob("*.log"):
        with xopen(tmp_path / f"{path.name}.{suffix}", "wb", threads=0) as stream:
            stream.write(path.read_bytes())
    assert answer(tmp_path) == answer(real_logs["tsv"])
    plain, packed = (
        json.loads(muster("try", path, "--json").stdout)
        for path in (real_logs["tsv"] / "http.log", tmp_path / f"http.log.{suffix}")
    )
    assert packed["requests"] == plain["requests"] > 0


def test_what_is_no_log_gets_a_warning(real_logs, tmp_path):
    (tmp_path / "muster_alarm.1.log.bz2").write_bytes(bz2.compress(bytes(45 << 20)) * 40)
    (tmp_path / "muster_alarm.2.log").symlink_to("gone")
    (tmp_path / "muster_alarm.3.log").symlink_to("muster_alarm.3.log")
    os.mkfifo(tmp_path / "muster_alarm.4.log")
    command = ["prlimit", f"--data={3 << 30}", *MUSTER, "incidents", tmp_path, real_logs["tsv"]]
    listed = json.loads(subprocess.check_output([*command, "--json"], timeout=100))
    assert len(listed["incidents"]) == 4
    assert [text.split("/")[-1][:15] for text in listed["warnings"]] == [
        f"muster_alarm.{number}." for number in range(1, 5)
    ]


def test_a_reader_that_goes_away_is_no_error(real_logs):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*MUSTER, "incidents", real_logs["tsv"]]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_kinds_and_sources_mean_what_they_do_in_exemptions(zeek, answer, tmp_path):
    trace, translated = with_heartbeat(Trace(), range(20)), ["64:ff9b::c612:2", "64:ff9b::c612:3"]
    trace.fetch(0, REMOTE, SERVER, [b"/word%d" % n for n in range(20)])
    for source in translated:
        trace.fetch(0, source, "2001:db8::80", [b"/.env"])
    (logs,) = standalone(zeek, tmp_path, trace).directories

    def sources(*flags):
        return sorted(row["src"] for row in answer(logs, *flags)["incidents"])

    assert sources("--kind", "probing") == [REMOTE]
    assert sources("--kind", "urls") == [REMOTE, *translated]
    assert sources("--source", translated[0]) == translated[:1]
