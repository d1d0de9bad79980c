"""The project's size: statements of Zeek script and of Python, and words of the manual.

A statement of script is a `;`, or an if, for, while, switch or when, in the body of a function,
event or hook. Comments, blank lines and wrapping are free.
"""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .measure import BUDGET, PROJECT, Figure

# Strings, comments and patterns. A pattern's first character is no space, unlike a division's.
_NO_CODE = re.compile(
    r'"(?:\\.|[^"\\\n])*"|#.*|(?<![\w)\]./])/(?! )(?:\\.|\[(?:\\.|[^\]\n])*\]|[^/\\\n])+/'
)
_BODY = re.compile(r"^(?:function|event|hook) .*?^\t\}$", re.M | re.S)
_BRANCH = re.compile(r"(?<!@)\b(?:if|for|while|switch|when)\s*[(\[]")


def script_statements(text: str) -> int:
    bodies = "".join(_BODY.findall(_NO_CODE.sub("", text)))
    return bodies.count(";") + len(_BRANCH.findall(bodies))


def script_by_folder() -> Counter[str]:
    folders: Counter[str] = Counter()
    for path in (PROJECT / "scripts").rglob("*.zeek"):
        folders[str(path.parent.relative_to(PROJECT))] += script_statements(path.read_text())
    return folders


def totals() -> dict[str, int]:
    tops = "harness", "scripts", "zeekctl"
    trees = (ast.parse(p.read_text()) for top in tops for p in (PROJECT / top).rglob("*.py"))
    pages = (page for page in (PROJECT / "docs").rglob("*.md") if page.name != "reference.md")
    return {
        "script": sum(script_by_folder().values()),
        "python": sum(isinstance(node, ast.stmt) for tree in trees for node in ast.walk(tree)),
        "manual": sum(len(page.read_text().split()) for page in pages),
    }


def run(_scratch: Path) -> Iterator[Figure]:
    for name, total in totals().items():
        yield Figure(f"size of the {name}", total, at_most=BUDGET["size"].get(name))
    for folder, statements in script_by_folder().most_common():
        yield Figure(f"  {folder}", statements)
