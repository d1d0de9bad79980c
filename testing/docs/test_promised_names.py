"""The lint check that keeps the built-in detectors to the public interface."""

import shutil
import subprocess
import sys

import pytest

from support import PROJECT, SCRIPTS


def check_with(directory, line):
    shutil.copytree(SCRIPTS, directory / "scripts")
    shutil.copytree(PROJECT / "docs", directory / "docs")
    (directory / "scripts" / "detectors" / "urls" / "more.zeek").write_text(
        f"module Muster::URLs;\n{line}\n"
    )
    command = [sys.executable, PROJECT / "tools" / "check_detectors.py", directory]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("Cluster::publish(topic, found);", "Cluster::publish"),
        ("Muster::Link::enqueue(outbox, batch);", "Muster::Link::enqueue"),
        ("print Muster::Runtime::this_run;", "Muster::Runtime::this_run"),
        ('print lookup_ID("Muster::Delivery::held");', "Muster::Delivery::held"),
        ("module Muster::Runtime;", "Muster::Runtime"),
        ('event found() &group="Muster::remote" { }', "Muster::remote"),
        ("print c$http$muster_client;", "$muster_client"),
    ],
)
def test_an_inner_name_fails(tmp_path, line, name):
    done = check_with(tmp_path, line)
    assert done.returncode == 1
    (problem,) = done.stderr.splitlines()
    assert problem.startswith("scripts/detectors/urls/more.zeek:2: ") and f" {name};" in problem


def test_promised_and_own_names_pass(tmp_path):
    line = "print Muster::Runtime::now(), Muster::log_only, c$muster_sender, Muster::URLs::waiting;"
    done = check_with(tmp_path, line)
    assert (done.returncode, done.stderr) == (0, "")
