"""The manual's commands are run, and print what the manual shows.

A block whose first line is a comment that begins with "Needs" is left out.
"""

import os
import re
import subprocess
import textwrap

import pytest

from support import PROJECT, SCRIPTS

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]

# These run whole clusters.
SLOW = {"harness.md"}


def blocks_in(page):
    found = re.findall(r"^ *```(console|sh|bash|shell)\n(.*?)^ *```", page.read_text(), re.S | re.M)
    blocks = ((kind, textwrap.dedent(text)) for kind, text in found)
    return [(kind, text) for kind, text in blocks if not text.startswith("# Needs ")]


def steady(text):
    """Without ids, and without the figures of a table, which may be times and sizes."""
    text = re.sub(r"\b[0-9a-f]{12}-\d+\b", "ID", text)
    return [re.sub(r"\b\d+\.\d\b| {5,}\d{2,3}$", " N", line).split() for line in text.splitlines()]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.soak] * (page.name in SLOW))
        for page in PAGES
        # test_example_detector.py runs this one, with the script that it shows.
        if blocks_in(page) and page.name != "extending.md"
    ],
)
def test_a_pages_commands_work(zeek, tmp_path, page):
    for name in ("traces", "scripts", "testing", "monitoring"):
        (tmp_path / name).symlink_to(PROJECT / name)
    (tmp_path / "muster").symlink_to(SCRIPTS)
    path = os.pathsep.join([str(PROJECT / "bin"), os.environ["PATH"], str(zeek.binary.parent)])
    for kind, text in blocks_in(page):
        lines = text.splitlines()
        commands = [line[2:] for line in lines if line.startswith("$ ")]
        done = subprocess.run(
            ["bash", "-ec", "\n".join(commands) if kind == "console" else text],
            cwd=tmp_path,
            env={**os.environ, "PATH": path, "ZEEKPATH": f".:{tmp_path}:{zeek.search_path}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == int("FAIL:" in text), done.stdout
        if kind == "console":
            shown = "\n".join(line for line in lines if not line.startswith("$ "))
            assert steady(done.stdout) == steady(shown)
