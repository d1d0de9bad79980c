"""zeek-muster stress, with faults planted at each stage."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from support import MUSTER, TRACES, assert_one_line, muster, wait_for
from support.traffic import sensitive_requests

SLOW_WORKER = """
@if ( Cluster::node == "worker-2" )
event new_connection(c: connection) { sleep(400msec); }
@endif
"""
# Rows that vanish before the harness counts them look as if the manager had kept them.
LOSSY_MANAGER = """
@if ( Cluster::node == "logger-1" )
hook Log::log_stream_policy(rec: any, id: Log::ID) &priority=1000000
    { if ( id == Muster::ALARM_LOG && ( rec as Muster::Alarm )$uri == "/0/.env" ) break; }
@endif
"""
LOSSY_LOGGER = """
@if ( Cluster::node == "logger-1" )
hook Muster::log_policy_alarm(rec: Muster::Alarm, id: Log::ID, filter: Log::Filter)
    { if ( rec$uri == "/0/.env" ) break; }
@endif
"""


@pytest.fixture
def stress(zeek, namespaces, need, tmp_path):
    need("tcpreplay")
    trace = sensitive_requests(4, per_connection=2).write(tmp_path / "<b>seed.pcap")

    def run(*options, script="", env=None):
        (tmp_path / "planted.zeek").write_text(script)
        done = muster(
            *("stress", trace, "--factor", 50, "--proxies", 1, "--load", tmp_path / "planted.zeek"),
            *("--out", tmp_path / "out", *options),
            env=env,
        )
        result = json.loads((tmp_path / "out/result.json").read_text())
        page = (tmp_path / "out/report.html").read_text()
        assert result["verdict"] in done.stdout and result["verdict"] in page, done.stderr
        assert "<b>" not in page and "<svg" in page and "src=" not in page
        assert done.returncode == (0 if result["passed"] else 1)
        return result

    run.trace = trace
    return run


@pytest.mark.parametrize(
    "options",
    [
        "--mbps 0.25 --feed span",
        pytest.param("--rate 400 --feed erspan", marks=pytest.mark.soak),
        pytest.param("--rate 400 --sensor-hosts --backend zeromq", marks=pytest.mark.soak),
    ],
)
def test_a_rate_that_holds_has_books_that_balance(stress, options):
    result = stress(*options.split(), "--plan", 10**7)
    books = result["trials"][0]["books"]
    assert result["passed"], result["verdict"]
    assert books["packets"] == {**dict.fromkeys(books["packets"], 1000), "dropped": 0}
    assert books["alarms"] == {**dict.fromkeys(books["alarms"], 200), "repeated": 0}
    assert all(books["nodes"][f"worker-{number}"]["processed"] > 200 for number in (1, 2))
    nodes = {need["role"]: need["nodes"] for need in result["advice"]["needs"]}
    assert result["advice"]["pps"] == 10**7 and nodes["worker"] > nodes["logger"]


@pytest.mark.parametrize(
    ("script", "stage", "words"),
    [
        pytest.param(SLOW_WORKER, "worker", "worker-2 was still reading", marks=pytest.mark.soak),
        pytest.param(LOSSY_MANAGER, "manager", "not passed to the logger", marks=pytest.mark.soak),
        (LOSSY_LOGGER, "logger", "50 delivered alarms"),
    ],
    ids=["worker", "manager", "logger"],
)
def test_a_planted_fault_is_named(stress, script, stage, words):
    result = stress("--rate", 400, script=script)
    assert (result["passed"], result["stage"]) == (False, stage)
    assert words in result["verdict"]
    assert (result["advice"] is None) == (stage != "worker")


@pytest.mark.soak
def test_a_slow_sender_is_not_the_clusters_fault(stress, tmp_path):
    slow = tmp_path / "tcpreplay"
    slow.write_text(
        f'#!/bin/sh\nshift 2\nexec {shutil.which("tcpreplay")} --timer=nano --pps=500 "$@"\n'
    )
    slow.chmod(0o755)
    result = stress("--rate", 2000, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (result["passed"], result["stage"]) == (False, "sender")
    assert "the cluster lost nothing" in result["verdict"]


@pytest.mark.soak
def test_an_interrupted_search_keeps_its_trials(stress, tmp_path):
    out = tmp_path / "out"
    command = [*MUSTER, "stress", stress.trace, "--workers", "1", "--ring", "1", "--out", out]
    with subprocess.Popen(command) as process:
        wait_for((out / "report.html").exists)
        process.send_signal(signal.SIGINT)
    result = json.loads((out / "result.json").read_text())
    assert (process.returncode, result["finished"], result["passed"]) == (130, False, False)
    assert result["trials"][0]["books"]["packets"]["asked"] > 20_000
    assert sorted(path.name for path in tmp_path.iterdir()) == [stress.trace.name, "out"]


@pytest.mark.soak
def test_three_searches_agree_or_say_so(stress):
    result = stress("--searches", 3, "--ring", 4)
    rates = [search["pps"] for search in result["searches"]]
    assert max(rates) <= 1.15 * min(rates) or "too noisy" in result["verdict"]


def test_without_privileges_it_says_so(zeek, namespaces, tmp_path):
    command = ["setpriv", "--bounding-set=-all", *MUSTER, "stress", TRACES / "paper.pcap"]
    done = subprocess.run([*command, "--out", tmp_path / "out"], capture_output=True, text=True)
    assert_one_line(done, 2, "takes root")
    assert not any(tmp_path.iterdir())


@pytest.mark.soak
def test_a_deployed_cluster(site, tmp_path):
    site.install("--skiptests")
    (tmp_path / "elsewhere").mkdir()
    site.configure("broker", script=f'redef Log::default_logdir = "{tmp_path}/elsewhere";')
    site.append("etc/zeekctl.cfg", "CompressLogsInFlight = 1\n")
    command = [sys.executable, *MUSTER[1:], "stress", TRACES / "paper.pcap", "--factor", 3]
    command += ["--interface", "feed", "--rate", 1500, "--out", tmp_path / "out", "--json"]
    assert "--yes" in site.run(*command, check=False).stdout
    assert "no running manager" in site.run(*command, "--yes", check=False).stdout
    site.deploy()
    site.wait_for_workers(2)
    site.send(TRACES / "paper.pcap")
    wait_for(lambda: sum(int(row["delivered"]) for row in site.status().values()) == 2)
    books = json.loads(site.run(*command, "--yes").stdout)["trials"][0]["books"]
    assert books["packets"]["processed"] == books["packets"]["sent"] == 3 * 1215
    assert books["alarms"]["logged"] == books["alarms"]["delivered"] == 6
