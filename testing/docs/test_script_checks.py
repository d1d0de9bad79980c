"""The lint check that keeps the scripts off Zeek's private parts."""

import subprocess
import sys

import pytest

from support import PROJECT


def check(directory, text):
    (directory / "scripts").mkdir()
    (directory / "scripts" / "more.zeek").write_text(text)
    command = [sys.executable, PROJECT / "tools" / "check_scripts.py", directory]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == bool(done.stderr)
    return done.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("Telemetry::__counter_value(c);", "private name"),
        ("print plugin$_id;", "private name"),
        ("if ( /cannot open/ in msg )", "text of Zeek's errors"),
        ("print result$error_str;", "text of Zeek's errors"),
        ("sleep(1sec);", "use schedule"),
        ("resize(v, 0);", "never frees"),
    ],
)
def test_a_line_fails(tmp_path, line, words):
    problem = check(tmp_path, f"\n{line}\n")
    assert problem.startswith("scripts/more.zeek:2: ") and words in problem


def test_comments_and_strings_pass(tmp_path):
    assert check(tmp_path, 'print "sleep(1)"; # Log::__write\n') == ""


@pytest.mark.parametrize("number", [9, 10])
def test_priorities_are_counted_with_the_default(tmp_path, number):
    text = "".join(f"event e() &priority={n + 1} {{ }}\n" for n in range(number))
    assert ("over 10 priorities" in check(tmp_path, text)) == (number == 10)
