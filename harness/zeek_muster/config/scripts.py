"""Runs Zeek on scripts alone, and writes values as Zeek scripts have them."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import InputError

RULES_OPTION, EXEMPTIONS_OPTION = "Muster::url_rule_files", "Muster::exemption_files"

_PATIENCE_SECONDS = 100


def zeek_string(text: str | Path) -> str:
    escaped = re.sub(rb"[^\w./:-]", lambda byte: b"\\x%02x" % byte[0][0], os.fsencode(text))
    return f'"{escaped.decode()}"'


def redef_set(name: str, members: Iterable[str | Path], sign: str = "=") -> str:
    return f"redef {name} {sign} {{ {', '.join(map(zeek_string, members))} }};\n"


def _first_error(printed: str) -> str:
    lines = printed.strip().splitlines()
    return next((line for line in lines if "error" in line), lines[-1] if lines else "")[:300]


def answers_in(directory: Path) -> dict[str, Any]:
    """The fields of all that answer.zeek has written there. A later answer counts."""
    path = directory / "answers.json"
    lines = path.read_bytes().splitlines() if path.exists() else []
    answers = (json.loads(line.decode(errors="replace")) for line in lines)
    return {name: value for answer in answers for name, value in answer.items()}


def ask_zeek(
    zeek: Path,
    arguments: Sequence[str | Path],
    files: Mapping[str, str],
    env: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """The answers of scripts that are run in an empty directory that holds `files`."""
    # Compiling would take longer than the run.
    inherited = {name: value for name, value in os.environ.items() if name != "ZEEK_ZAM"}
    with TemporaryDirectory() as scratch:
        for name, text in files.items():
            Path(scratch, name).write_text(text)
        try:
            done = subprocess.run(
                [zeek, *arguments],
                cwd=scratch,
                env={**inherited, "CLUSTER_NODE": "", **(env or {})},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"Zeek gave no answer in {_PATIENCE_SECONDS} s") from None
        answers = answers_in(Path(scratch))
    if done.returncode or not answers:
        said = _first_error(done.stderr.decode(errors="backslashreplace"))
        raise InputError(f"Zeek failed ({said or f'exit status {done.returncode}'})")
    return answers
