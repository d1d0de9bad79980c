"""Checks that the built-in detectors use only what docs/reference.md promises to anyone."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

DETECTORS = [
    *(f"detectors/{name}" for name in ("urls", "probing", "scans", "logins")),
    "quiet-scans",
]

# The group of events that `Web::watch` turns on.
GROUPS = {"Muster::watched"}

_NAME = re.compile(r"\b(?:Muster|Cluster|Broker|Link)(?:::\w+)+|\$(?:muster_\w+|from_muster)")

# A module, a group of events, or a field that is added to one of Zeek's records.
_DECLARATION = re.compile(r'^module (Muster::\w+);|&group="([\w:]+)"|^\s+(muster_\w+):', re.M)


def promised(reference: str) -> set[str]:
    names = re.findall(r"^\| `([\w:$]+)", reference, re.M)
    return {name[name.index("$") :] if "$" in name else f"Muster::{name}" for name in names}


def declared(script: Path) -> set[str]:
    found = _DECLARATION.findall(script.read_text())
    return {module or group or f"${field}" for module, group, field in found}


def problems(project: Path, folder: str) -> Iterator[str]:
    scripts = sorted((project / "scripts" / folder).rglob("*.zeek"))
    if not scripts:
        yield f"scripts/{folder}: there is no such detector; correct DETECTORS"

    # What another folder declares too is that one's, so reopening a module gains nothing.
    own = {name for script in scripts for name in declared(script)}
    for other in set((project / "scripts").rglob("*.zeek")) - set(scripts):
        own -= declared(other)
    allowed = own | GROUPS | promised((project / "docs" / "reference.md").read_text())

    for script in scripts:
        for number, line in enumerate(script.read_text().splitlines(), 1):
            for name in [] if line.lstrip().startswith("#") else _NAME.findall(line):
                if name not in allowed and name.rpartition("::")[0] not in own:
                    yield (
                        f"{script.relative_to(project)}:{number}: docs/reference.md does not"
                        f" promise {name}; do without it, or list it in tools/reference.zeek"
                    )


if __name__ == "__main__":
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1])
    sys.exit("\n".join(text for folder in DETECTORS for text in problems(root, folder)) or 0)
