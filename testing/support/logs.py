"""The logs of one run, and ways to get them."""

import re
import subprocess
import tempfile
from pathlib import Path

from support import SCRIPTS, TRACES, muster
from zeek_muster.zeek_logs import read_log

_EXPECTED = (
    "PEER_UNAVAILABLE|never said goodbye|from duplicate node|No node found in Cluster::node_down"
    "|unsubscription of unknown node|Expired (subscription|hello) from nodeid|hello twice"
    "|ZeroMQ: Handshake for socket .* failed: event=0x800 value=104"
    "|(analyzed|Your) trace file|Your interface is likely receiving invalid"
)


class Logs:
    def __init__(self, *directories):
        self.directories = directories

    def rows(self, name):
        return [row for each in self.directories for row in read_log(each / f"{name}.log")]

    @property
    def alarms(self):
        return self.rows("muster_alarm")

    @property
    def ids(self):
        return [row["id"] for row in self.alarms]

    def notices(self, note=""):
        rows = self.rows("notice")
        return [r for r in rows if r["note"].startswith("Muster::") and r["note"].endswith(note)]

    @property
    def notes(self):
        return sorted(row["note"].removeprefix("Muster::") for row in self.notices())

    @property
    def closed(self):
        return [row for row in self.rows("muster_incident") if row["state"] == "closed"]

    @property
    def incidents(self):
        """The last row of each."""
        return list({row["id"]: row for row in self.rows("muster_incident")}.values())

    def ledger(self, column):
        """Summed over the last row of every run of every node."""
        rows = self.rows("muster_ledger")
        for row in rows:
            parts = sum(int(row[name]) for name in ("delivered", "pending", "folded", "shed"))
            assert int(row["raised"]) == parts
        return sum(int(row[column]) for row in {row["run"]: row for row in rows}.values())

    @property
    def complaints(self):
        """The warnings and errors in reporter.log, but for those that the test itself causes."""
        rows = (row for row in self.rows("reporter") if row["level"] != "Reporter::INFO")
        return [row["message"] for row in rows if not re.search(_EXPECTED, row["message"])]


def limited(seconds, *command):
    """Also gives it a small parent: its peak memory starts at its parent's, and pytest is large."""
    return ["timeout", "--foreground", str(seconds), *command]


def _prepare(parent, trace, script):
    directory = Path(tempfile.mkdtemp(dir=parent))
    (directory / "test.zeek").write_text(script)
    return directory, trace if isinstance(trace, Path) else trace.write(directory / "trace.pcap")


def standalone(zeek, parent, trace, script="", allow_complaints=False):
    """One Zeek reads a file or a Trace, with 192.0.2.0/24 as the local network."""
    directory, pcap = _prepare(parent, trace, script)
    command = limited(900, zeek.binary, "-r", pcap, SCRIPTS, TRACES / "site.zeek", "test.zeek")
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
    logs = Logs(directory)
    logs.output = done.stdout
    assert done.returncode == 0, done.stderr
    assert allow_complaints or (not logs.complaints and str(SCRIPTS) not in done.stderr), (
        done.stderr
    )
    return logs


def clustered(parent, trace, script="", *options, workers=4, allow_complaints=False):
    """The same through `zeek-muster run`, which must agree with a standalone pass."""
    directory, pcap = _prepare(parent, trace, script)
    done = muster(
        *("run", pcap, "--workers", workers, "--networks", TRACES / "networks.cfg"),
        *("--load", directory / "test.zeek", "--out", directory / "out", *options),
    )
    assert done.returncode == 0 or "0 of 0" in done.stdout, done.stdout + done.stderr
    logs = Logs(directory / "out")
    assert allow_complaints or not logs.complaints
    return logs


# Reading a file is a dry run, and sends no mail.
RESPOND = f"@load {SCRIPTS}/respond\n"


def would_block(logs):
    return [row["prefix"] for row in logs.rows("muster_block") if row["reason"] == "block"]


def would_mail(logs):
    return [row["note"] for row in logs.rows("notice") if "EMAIL" in row["actions"]]


def refusals(logs):
    return [(r["src"], r["reason"]) for r in logs.rows("muster_block") if r["action"] == "refuse"]


def priorities(logs):
    """By source: the highest of its incidents'."""
    ranked = sorted(logs.incidents, key=lambda row: "bru".index(row["priority"][0]))
    return {row["src"]: row["priority"] for row in ranked}
