"""What the tests share."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
SCRIPTS = PROJECT / "scripts"
TRACES = PROJECT / "traces"
SHARED = PROJECT.parent / "shared" / "data"

# Further public data, which CONTRIBUTING.md names.
PUBLIC = Path(os.environ.get("PUBLIC_DATA", SHARED))

# Stretches every time limit, for emulated machines.
SLOWNESS = float(os.environ.get("SLOWNESS", 1))

MUSTER = [sys.executable, str(PROJECT / "bin" / "zeek-muster")]


def muster(*arguments, env=None, **options):
    options.setdefault("text", True)
    return subprocess.run(
        [*MUSTER, *map(str, arguments)],
        capture_output=True,
        check=False,
        env={**os.environ, **(env or {})},
        **options,
    )


def assert_one_line(done, code, *words):
    assert done.returncode == code, done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    for word in words:
        assert word in done.stderr


_guards = []


@contextmanager
def guarded_by(check):
    """Calls `check` throughout every `wait_for`, and once more at the end."""
    _guards.append(check)
    try:
        yield
    finally:
        _guards.remove(check)
    check()


def wait_for(condition, seconds=90):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds * SLOWNESS
    while not (value := condition()):
        for check in _guards:
            check()
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return value


def shared_files(pattern):
    """For parametrising. With no data there is one case, which the `shared` fixture skips."""
    return sorted(str(path.relative_to(SHARED)) for path in SHARED.glob(pattern)) or ["absent"]


def processes_under(directory):
    found = {}
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            if str(link.readlink()).startswith(str(directory)):
                found[int(link.parts[2])] = link.readlink().name
        except OSError:
            continue
    return found


def unpack_release(commit, destination, *paths):
    tree = subprocess.run(["git", "archive", commit, *paths], cwd=PROJECT, stdout=subprocess.PIPE)
    if tree.returncode:
        pytest.skip("needs the project's history")
    subprocess.run(["tar", "-x"], input=tree.stdout, cwd=destination, check=True)


def copy_project(destination):
    """The project as it is now, edits included."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "-z"]
    names = subprocess.check_output(listing, cwd=PROJECT, text=True).split("\0")
    present = [name for name in names if name and (PROJECT / name).exists()]
    subprocess.run(["cp", "-P", "--parents", *present, destination], cwd=PROJECT, check=True)


def commit_project(destination):
    """A git repository of such a copy."""
    destination.mkdir()
    copy_project(destination)
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=destination, check=True)
    commit_all(destination)
    return destination


def commit_all(repository):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "add", "-A"], cwd=repository, check=True)
    subprocess.run(["git", *identity, "commit", "-qm", "Test"], cwd=repository, check=True)


def sizes(small, large):
    """One case for `make test`, and one for `make soak`."""
    return [small, pytest.param(large, marks=pytest.mark.soak)]
