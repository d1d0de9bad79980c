"""Checks that the scripts lean on nothing that a release of Zeek may break."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAX_PRIORITIES = 10

_NO_CODE = re.compile(r'"(?:\\.|[^"\\\n])*"|#.*')
_FORBIDDEN = {
    r"(::|\$)_\w": "a private name of Zeek's; use a documented one",
    r"\berror_str\b": "the text of Zeek's errors may change; go by the result's code",
    r"\b(in msg|msg [!=]= |_with\(msg)": "the text of Zeek's errors may change; do not match it",
    r"\bsleep\(": "sleep() holds the node up; use schedule",
    r"\bresize\(": "Zeek never frees what resize() cuts off; assign vector() to a slice",
}

# A stopping node runs no timers, and ZeroMQ tells no script when its queues are empty.
_ALLOWED = {("link.zeek", r"\bsleep\(")}


def problems(root: Path) -> Iterator[str]:
    priorities = {"0"}
    for script in sorted((root / "scripts").rglob("*.zeek")):
        for number, line in enumerate(script.read_text().splitlines(), 1):
            code = _NO_CODE.sub("", line)
            priorities.update(re.findall(r"&priority *= *(-?\d+)", code))
            for form, why in _FORBIDDEN.items():
                if re.search(form, code) and (script.name, form) not in _ALLOWED:
                    yield f"{script.relative_to(root)}:{number}: {why}"
    if len(priorities) > MAX_PRIORITIES:
        used = ", ".join(sorted(priorities, key=int))
        yield f"scripts: over {MAX_PRIORITIES} priorities ({used}); use one that others have"


if __name__ == "__main__":
    project = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1])
    sys.exit("\n".join(problems(project)) or 0)
