"""The detector in docs/extending.md does what that page shows."""

import os
import re
import subprocess

from support import PROJECT, SCRIPTS, TRACES
from support.logs import clustered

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
