import re
import subprocess

from support import PROJECT
from zeek_muster import __version__


def test_the_reference_is_what_the_scripts_say(zeek, tmp_path):
    """`make reference` writes the page again."""
    command = [zeek.binary, "-b", PROJECT / "tools" / "reference.zeek"]
    made = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert made == (PROJECT / "docs" / "reference.md").read_text()
    assert [row for row in made.splitlines() if row.endswith("|  |")] == []


def test_every_part_has_the_same_version():
    for name in ("zkg.meta", "scripts/core/main.zeek", "zeekctl/muster_zeekctl.py"):
        found = re.findall(r'version = "?([0-9.]+)', (PROJECT / name).read_text(), re.I)
        assert found == [__version__], name
    assert f"\n## {__version__}\n" in (PROJECT / "CHANGELOG.md").read_text()
