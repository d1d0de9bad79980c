"""The code to measure: the working tree, and the git revision that BASELINE names."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from zeek_muster.errors import InputError

from .measure import PROJECT

CURRENT, BASELINE = "working tree", "baseline"


def baseline_commit() -> str | None:
    revision = os.environ.get("BASELINE")
    if not revision:
        return None
    command = ["git", "rev-parse", "--verify", "--short", f"{revision}^{{commit}}"]
    answer = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise InputError(f"BASELINE={revision} is no commit of this checkout; see git log")
    return answer.stdout.strip()


def source_trees(scratch: Path) -> dict[str, Path]:
    """Directories that each hold a scripts/ and a harness/."""
    commit = baseline_commit()
    if commit is None:
        return {CURRENT: PROJECT}
    tree = scratch / commit
    tree.mkdir()
    command = ["git", "archive", commit, "scripts", "harness"]
    archive = subprocess.check_output(command, cwd=PROJECT)
    subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
    return {CURRENT: PROJECT, BASELINE: tree}
