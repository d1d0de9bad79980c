import subprocess

from support import PROJECT


def test_the_reference_is_what_the_scripts_say(zeek, tmp_path):
    """`make reference` writes the page again."""
    command = [zeek.binary, "-b", PROJECT / "tools" / "reference.zeek"]
    made = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert made == (PROJECT / "docs" / "reference.md").read_text()
    assert [row for row in made.splitlines() if row.endswith("|  |")] == []
