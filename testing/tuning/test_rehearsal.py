"""try on folders of logs tells what a run on the traffic itself does."""

import gzip
import json

import pytest

from support import muster, sizes
from support.auth_logs import sshd
from support.logs import RESPOND, standalone, would_mail
from support.scans import HOSTS, HOUR, run_out
from support.traffic import REMOTE, SERVER, write_planted_day
from zeek_muster.traffic.day import LOCAL_NET
from zeek_muster.traffic.planted import GUESSER, LEAKED_TO
from zeek_muster.traffic.synth import EPOCH, Trace

MONITOR, INFECTED = "192.0.2.9", "192.0.2.23"


def tried(*arguments, local="192.0.2.0/24"):
    done = muster("try", "--no-site", "--local", local, "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return {**json.loads(done.stdout), "stderr": done.stderr}


def answer(*arguments):
    return json.loads(muster(*arguments, "--json").stdout)


@pytest.mark.parametrize("scale", sizes(0.005, 0.2))
def test_a_days_logs_give_what_its_packets_gave(zeek, tmp_path, scale):
    local = write_planted_day(tmp_path / "day.pcap", scale)
    script = f"{RESPOND} redef Site::local_nets += {{ {LOCAL_NET} }};"
    logs = standalone(zeek, tmp_path, tmp_path / "day.pcap", script)
    result = tried(*logs.directories, "--out", tmp_path / "out", local=LOCAL_NET)

    urgent = {row["src"] for row in logs.rows("muster_incident") if row["priority"] == "urgent"}
    blocked = {row["prefix"] for row in logs.rows("muster_block") if row["reason"] == "block"}
    assert urgent == {LEAKED_TO, GUESSER, local} and blocked
    # ftp.log has no row for a login.
    assert {each["src"] for each in result["urgent"]} == urgent - {GUESSER}
    assert {each["prefix"] for each in result["blocks"]} == blocked
    assert sum(day["mails"] for day in result["days"]) == len(would_mail(logs)) - 1
    assert result["proposed_exemptions"] == ""


@pytest.fixture(scope="module")
def week(zeek, tmp_path_factory):
    """Rotated logs. A monitor sweeps each night, and a desktop once."""
    folder, trace = tmp_path_factory.mktemp("week"), Trace()
    sweeps = [(day * 24 * HOUR, MONITOR, 9100) for day in range(4)] + [(80 * HOUR, INFECTED, 445)]
    sweeps += [(80 * HOUR + n, f"198.18.{n}.1", 2323) for n in range(5)]
    for at, source, port in sweeps:
        for number, host in enumerate(HOSTS[30:230]):
            trace.probe(at + number / 100, source, host, port)
        run_out(trace, at + 3)
    (made,) = standalone(zeek, folder, trace).directories
    (day := folder / "logs" / "2023-11-15").mkdir(parents=True)
    (day / "conn.00:00:00-01:00:00.log.gz").write_bytes(
        gzip.compress((made / "conn.log").read_bytes())
    )
    (folder / "logs" / "current").symlink_to(day)
    (day / "dns.log").write_text("#fields\tts\tid.orig_h\tquery\n1700000000\t192.0.2.1\ta.b\n")
    (day / "core").write_bytes(bytes(range(256)) * 9)
    at = EPOCH + 79 * HOUR
    ssh = "#fields\tts\tid.orig_h\tid.resp_h\tid.resp_p\tauth_success\tauth_attempts\n"
    ssh += "".join(f"{at + n}\t198.18.9.9\t{SERVER}\t22\t{'FT'[n == 30]}\t1\n" for n in range(31))
    (day / "ssh.log").write_text(ssh)
    lines = [sshd(at + n * 60, REMOTE, f"user{n}", n == 20) for n in range(21)]
    (folder / "logs" / "auth.log").write_text("".join(lines[10:]))
    (folder / "logs" / "auth.log.2.gz").write_bytes(gzip.compress("".join(lines[:10]).encode()))
    (folder / "logs" / "access.log.1").write_text(
        f'{REMOTE} - - [18/Nov/2023:06:00:00 +0000] "GET /.git/config HTTP/1.1" 404 5\n'
    )
    return folder, tried(folder / "logs", "--out", folder / "out")


def test_folders_are_read_in_time_order_and_the_rest_is_named(week):
    _, result = week
    assert result["connections"] == 2005
    assert "(dns)" in result["stderr"] and "(core)" in result["stderr"]
    said = {each["src"]: each["summary"] for each in result["urgent"]}
    assert said.keys() == {MONITOR, INFECTED, REMOTE, "198.18.9.9"}
    assert said[INFECTED] == f"{INFECTED} scanned 200 hosts (200 local) on 445/tcp in 2 s"
    assert said[REMOTE] == f"{REMOTE} logged in to gate over ssh as user20 after 20 failures"
    assert [each["prefix"] for each in result["blocks"]] == [f"{REMOTE}/32"]
    assert [day["mails"] for day in result["days"]] == [1, 1, 1, 1, 3]


def test_the_proposal_quiets_the_monitor_alone(week):
    folder = week[0]
    proposal = folder / "out" / "proposed-exemptions.tsv"
    (line,) = proposal.read_text().splitlines()[1:]
    assert line.startswith(f"{MONITOR}\t-\t9100/tcp\tscans\t-\t4 incidents on 4 days, ")
    after = tried(folder / "logs", "--exemptions", proposal, "--out", folder / "after")
    assert {each["src"] for each in after["urgent"]} == {INFECTED, REMOTE, "198.18.9.9"}
    (named,) = answer("who", MONITOR, folder / "after")["exemptions"]
    assert named["line"] == f"{proposal}:2"


def test_digest_and_who_read_what_it_leaves(week):
    out = week[0] / "out"
    digest = answer("digest", out)
    assert digest["rising_ports"] == [{"port": "2323/tcp", "sources": 5, "usual": 0}]
    assert [row["prefix"] for row in digest["blocks"]] == [f"{REMOTE}/32"]
    assert {row["server"] for row in digest["succeeded"]} == {SERVER, "gate"}
    assert "445/tcp" in muster("digest", out).stdout
    assert {row["src"] for row in answer("who", SERVER, out)["attacks"]} == {"198.18.9.9"}
    assert len(answer("who", "198.18.0.0/22", out)["incidents"]) == 4
    assert "404 /.git/config" in muster("who", REMOTE, out).stdout
