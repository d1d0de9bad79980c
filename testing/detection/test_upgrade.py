"""What each release has stored opens whole, and its work goes on."""

import random
import signal
import subprocess
import time

import pytest

from support import SCRIPTS, TRACES, sizes, unpack_release, wait_for
from support.following import line
from support.live import Firewall
from support.logs import Logs
from support.scans import (
    HOSTS,
    HOUR,
    SLOW_SCANNERS,
    UNUSED,
    ordinary_hour,
    restarting,
    run_out,
    scattered,
    slow_scans,
)
from support.traffic import REMOTE, SERVER, port_scans, remote
from zeek_muster.cluster.process import Child
from zeek_muster.traffic import synth
from zeek_muster.traffic.synth import Trace


@pytest.fixture(params=["b034032", "884bdc6"])
def release(zeek, tmp_path, monkeypatch, request):
    """Reads a trace with the release's own scripts, which leaves a store for `restarting`."""
    # A cluster's manager expires what is stored by the wall clock.
    monkeypatch.setattr(synth, "EPOCH", int(time.time()))
    home = tmp_path / "release"
    home.mkdir()
    unpack_release(request.param, home, "scripts")

    def read(trace):
        pcap = trace.write(home / "trace.pcap")
        command = zeek.binary, "-r", pcap, "./scripts", TRACES / "site.zeek"
        subprocess.run([*command, f"Muster::state_dir={tmp_path}/state"], cwd=home, check=True)
        return Logs(home)

    return read


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_slow_scans(zeek, tmp_path, release, workers):
    assert not release(slow_scans(range(13))).alarms
    logs = restarting(zeek, tmp_path, workers)(slow_scans(range(13, 25)))
    assert sorted(notice["src"] for notice in logs.notices()) == SLOW_SCANNERS


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_learned_services(zeek, tmp_path, release, workers):
    release(run_out(ordinary_hour(Trace()), HOUR))
    trace = Trace()
    for step, host in enumerate(UNUSED[:4]):
        trace.probe(2 * HOUR + step, REMOTE, host, 22)
    logs = restarting(zeek, tmp_path, workers)(run_out(trace, 2 * HOUR))
    assert [(alarm["src"], alarm["rule"]) for alarm in logs.alarms] == [(REMOTE, "early")]


def test_incidents_and_campaigns(zeek, tmp_path, release):
    def attacks(start):
        trace, dice = port_scans(1, range(start + 1, start + 31)), random.Random(start)
        trace.fetch(start, REMOTE, SERVER, [b"/.env"])
        for number in range(start + 1, start + 101):
            for host in dice.sample(HOSTS, 3):
                trace.probe(number, scattered(number), host, 22)
        return run_out(trace, start + 100)

    before = release(attacks(0))
    after = restarting(zeek, tmp_path, 0)(attacks(600))
    (campaign,) = before.notices("Distributed_Scan")
    assert len(before.notices()) == 3 and not after.notices()
    crowd = [row for row in after.incidents if row["note"] == "Muster::Distributed_Scan"]
    assert {row["id"] for row in crowd} == {campaign["incident"]}
    (scan,) = (row for row in after.incidents if row["src"] == remote(0))
    assert scan["id"] == before.notices("Port_Scan")[0]["incident"] and scan["probes"] == "60"


def test_blocks(zeek, tmp_path, release):
    """With no packets to read, Zeek runs by the wall clock, and blocks in earnest."""
    firewall = Firewall(tmp_path)
    settings = firewall.script.replace(f"@load {SCRIPTS}/respond", "")
    settings += (
        f'redef Muster::state_dir = "{tmp_path}/state"; redef exit_only_after_terminate = T;'
    )
    alarm = f"""event zeek_init() {{ Muster::raise(Muster::Alarm($note=Muster::Sensitive_URL,
        $src={REMOTE}, $status=404, $severity="high")); }}"""
    rows = []
    for scripts, script in ((tmp_path / "release" / "scripts", alarm), (SCRIPTS, "")):
        home, calls = tmp_path / str(len(rows)), len(firewall.calls)
        home.mkdir()
        (home / "test.zeek").write_text(settings + script)
        command = [zeek.binary, scripts, scripts / "respond", TRACES / "site.zeek", "test.zeek"]
        with Child(command, home / "output.txt") as child:
            wait_for(lambda calls=calls: len(firewall.calls) > calls)
            child.send(signal.SIGTERM)
            assert child.wait(60) == 0
        rows += Logs(home).rows("muster_block")
    assert [row["action"] for row in rows] == ["block", "restore"]
    assert rows[0]["until"] == rows[1]["until"] and firewall.blocked == {f"{REMOTE}/32"}
    assert not [call for call in firewall.calls if call.startswith("delete")]


@pytest.mark.parametrize("release", ["884bdc6"], indirect=True)
def test_places_in_logs(following, tmp_path, release):
    state = f'redef Muster::state_dir = "{tmp_path}/state";'
    before = following(state, scripts=tmp_path / "release" / "scripts")
    for name in "ab":
        before.write(f"{name}.log", line(remote(0), f"/{name}/.env"))
    assert len(before.finish().alarms) == 2
    before.write("a.log", line(remote(1)))
    (before.folder / "a.log").rename(before.folder / "a.log.1")
    before.write("a.log", line(remote(2)))
    before.write("b.log", line(remote(3)))
    alarms = following(state).finish(3).alarms
    assert sorted(row["src"] for row in alarms) == [remote(1), remote(2), remote(3)]
