"""The detector in docs/extending.md does what that page shows."""

import os
import re
import subprocess

import pytest

from support import PROJECT, SCRIPTS, TRACES, sizes
from support.logs import clustered
from support.scans import read
from support.traffic import SERVER, remote
from zeek_muster.traffic.synth import Trace

PAGE = (PROJECT / "docs" / "extending.md").read_text()
DETECTOR = re.search(r"```zeek\n(.*?)```", PAGE, re.S)[1]
SESSION = re.search(r"```console\n(.*?)```", PAGE, re.S)[1].splitlines()


def test_the_commands_print_what_the_page_says(zeek, tmp_path):
    (tmp_path / "tripwire.zeek").write_text(DETECTOR)
    (tmp_path / "muster").symlink_to(SCRIPTS)
    (tmp_path / "traces").symlink_to(TRACES)
    commands = "\n".join(line[2:] for line in SESSION if line.startswith("$ "))
    environment = {**os.environ, "PATH": f"{zeek.binary.parent}:{os.environ['PATH']}"}
    printed = subprocess.check_output(
        ["sh", "-ec", commands], cwd=tmp_path, env=environment, text=True, stderr=subprocess.STDOUT
    )
    assert printed.splitlines() == [line for line in SESSION if not line.startswith("$ ")]


def test_it_works_unchanged_in_a_cluster(zeek, tmp_path):
    script = DETECTOR.replace("@load muster", f"@load {SCRIPTS}")
    logs = clustered(tmp_path, TRACES / "port-scan.pcap", script, workers=2)
    ours = [row for row in logs.alarms if row["note"] == "Tripwire::Touched"]
    assert sorted(int(row["p"]) for row in ours) == [23, 135, 139]
    notes = sorted(row["note"] for row in logs.rows("notice"))
    assert notes == ["Muster::Port_Scan", "Tripwire::Touched"]


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_the_counting_detector(zeek, tmp_path, workers):
    counter = re.findall(r"```zeek\n(.*?)```", PAGE, re.S)[1]
    assert len(counter.splitlines()) < 30
    trace = Trace()
    for client, codes in enumerate([[550] * 5, [550] * 4, [250] * 6 + [550] * 6]):
        for number, code in enumerate(codes):
            mail = trace.connection(number, remote(client), SERVER, 25).open().reply(b"220 x\r\n")
            for command in (b"HELO x", b"MAIL FROM:<a@example.com>"):
                mail.request(command + b"\r\n").reply(b"250 x\r\n")
            mail.request(b"RCPT TO:<%d@example.org>\r\n" % number).reply(b"%d x\r\n" % code).close()
    logs = read(zeek, tmp_path, trace, workers, counter.replace("@load muster", f"@load {SCRIPTS}"))
    assert [(alarm["src"], alarm["note"]) for alarm in logs.alarms] == [
        (remote(0), "Harvest::Guessing_Recipients")
    ]
