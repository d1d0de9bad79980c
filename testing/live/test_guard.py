"""The fixtures fail a test whose node dies unasked. Each case runs in a pytest of its own."""

import os
import subprocess
import sys

import pytest

from support import PROJECT

CASES = """
import os
import signal

from support import wait_for

# Zeek's exit() would race Broker's threads, and end in one of two ways.
CRASH = '''event zeek_done() {
    if ( Cluster::node == "proxy-1" ) piped_exec(fmt("kill -USR1 %d", getpid()), "");
}'''


def small(lab, script=""):
    return lab("broker", workers=1, proxies=1, script=script)


def deployed(site, script=""):
    site.configure("broker", script=script)
    site.deploy()
    return int(site.path("spool/proxy-1/.pid").read_text())


def test_lab_teardown(lab):
    proxy = small(lab).cluster.children["proxy-1"]
    proxy.send(signal.SIGTERM)
    proxy.wait(60)


def test_lab_wait(lab):
    live = small(lab)
    live.cluster.children["proxy-1"].send(signal.SIGKILL)
    live.wait_for_alarms(1)


def test_lab_stop(lab):
    small(lab, CRASH).finish()


def test_site_wait(site):
    os.kill(deployed(site), signal.SIGTERM)
    wait_for(lambda: False)


def test_site_stop(site):
    deployed(site, CRASH)
    site.run("zeekctl", "stop")
"""


@pytest.mark.parametrize(
    ("case", "ending", "outcome"),
    [
        ("lab_teardown", "exit status 0", "1 passed, 1 error"),
        ("lab_wait", "killed by signal 9", "1 failed, 1 error"),
        ("lab_stop", "killed by signal 10", "1 failed, 1 error"),
        pytest.param("site_wait", "exit status 0", "1 failed, 1 error", marks=pytest.mark.soak),
        pytest.param("site_stop", "exit status 138", "1 failed, 1 error", marks=pytest.mark.soak),
    ],
)
def test_a_death_fails_the_test(zeek, namespaces, need, tmp_path, case, ending, outcome):
    need("tcpreplay", "git")
    (tmp_path / "cases.py").write_text(CASES)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "conftest", "--basetemp", "runs"]
    done = subprocess.run(
        [*command, f"cases.py::test_{case}"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": f"{PROJECT}/harness:{PROJECT}/testing"},
        capture_output=True,
        text=True,
    )
    assert f"AssertionError: proxy-1 died ({ending}" in done.stdout
    assert outcome in done.stdout and "gave up waiting\n" not in done.stdout
