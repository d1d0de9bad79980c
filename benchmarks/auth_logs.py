"""The manager's CPU for a real sshd's log, beside that of fail2ban-regex for the same lines."""

from __future__ import annotations

import os
import resource
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from zeek_muster.cluster.zeek import find_zeek, packaged
from zeek_muster.errors import InputError

from .measure import Figure

_COPIES = 40

_SCRIPT = """
redef exit_only_after_terminate = T;
redef Muster::state_dir = "state";
redef Muster::auth_logs += { "auth.log" };

hook Muster::login_seen(login: Muster::Login)
    {
    if ( login$account != "the-end" )
        return;

    piped_exec(fmt("cat /proc/%d/stat /proc/$(pgrep -P %d -f weblogs | head -1)/stat >cpu",
        getpid(), getpid()), "");
    terminate();
    }

event begin() { rename("ready.log", "auth.log"); }
event zeek_init() { schedule 3sec { begin() }; }
"""
_LAST = b"Mar 31 00:00:00 x sshd[1]: Invalid user the-end from 198.51.100.7\n"


def run(scratch: Path) -> Iterator[Figure]:
    real = Path(os.environ.get("PUBLIC_DATA", "."), "auth.log")
    if not real.is_file() or not shutil.which("fail2ban-regex"):
        raise InputError("auth_logs needs fail2ban, and $PUBLIC_DATA/auth.log; see CONTRIBUTING.md")
    text = real.read_bytes().rstrip(b"\n") + b"\n"
    lines = text.count(b"\n") * _COPIES
    (scratch / "ready.log").write_bytes(text * _COPIES + _LAST)
    (scratch / "case.zeek").write_text(_SCRIPT)
    command = [str(find_zeek().binary), str(packaged("scripts")), "case.zeek"]
    subprocess.run(command, cwd=scratch, timeout=600, check=True)
    rows = (line.split() for line in (scratch / "cpu").read_text().splitlines())
    seconds = sum(int(row[13]) + int(row[14]) for row in rows) / 100

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    peer = ["fail2ban-regex", "--print-no-missed", "--print-no-ignored", "./auth.log", "sshd"]
    subprocess.run(peer, cwd=scratch, timeout=600, check=True, capture_output=True)
    peers = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    yield Figure("lines per CPU-second, Zeek and its follower", lines / seconds, at_least=20_000)
    yield Figure("as a multiple of fail2ban-regex's", peers / seconds, at_least=2)
