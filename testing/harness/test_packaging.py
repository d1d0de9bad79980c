"""The harness, installed outside the checkout."""

import subprocess
import sys

import pytest

from support import PROJECT, TRACES, assert_one_line, commit_project, muster, sizes
from zeek_muster import __version__


@pytest.mark.parametrize("source", sizes("wheel", "git"))
def test_pip_installed_harness_amplifies_and_runs(zeek, tmp_path, source):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)

    repository = commit_project(tmp_path / "repository")
    package = f"git+file://{repository}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", repository)
        (package,) = tmp_path.glob("dist/*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        "venv/bin/python",
        "install",
        "--no-compile",
        package,
    )
    run("rm", "-rf", repository)

    run("venv/bin/zeek-muster", "amplify", TRACES / "paper.pcap", "--factor", "5", "-o", "5.pcap")
    done = run("venv/bin/zeek-muster", "run", "5.pcap", "--workers", "2", "--out", "out")
    assert "PASS: found 10 of 10" in done.stdout


def test_without_libraries_it_says_what_to_install(tmp_path):
    command = [sys.executable, "-S", PROJECT / "bin/zeek-muster", "amplify", "x", "--factor", "2"]
    done = subprocess.run([*command, "-o", "y"], capture_output=True, text=True, cwd=tmp_path)
    assert_one_line(done, 2, "needs numpy", "pip install")


def test_the_wheel_takes_its_version_from_the_command():
    assert muster("--version").stdout == f"zeek-muster {__version__}\n"
    assert __version__ not in (PROJECT / "pyproject.toml").read_text()
