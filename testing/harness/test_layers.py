"""Each part of the harness imports only the parts below it."""

import re

import pytest

from support import PROJECT

PARTS = {"cli", "stress", "tuning", "cluster", "traffic", "config", "capture"}
MAY_IMPORT = {
    "stress": {"cluster", "traffic", "config", "capture"},
    "tuning": {"cluster", "config", "capture"},
    "cluster": {"traffic", "config", "capture"},
    "traffic": {"capture"},
    "config": set(),
    "capture": set(),
}


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_part_imports_only_those_below_it(part):
    modules = (PROJECT / "harness/zeek_muster" / part).rglob("*.py")
    imported = set(re.findall(r"from \.\.+(\w+)", "".join(each.read_text() for each in modules)))
    assert "errors" in imported
    assert imported & PARTS <= MAY_IMPORT[part] | {part}
