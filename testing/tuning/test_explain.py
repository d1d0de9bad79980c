"""zeek-muster explain"""

import json
import os

import pytest

from support import muster
from zeek_muster.errors import InputError
from zeek_muster.tuning.explain import request_for


@pytest.mark.parametrize(
    ("url", "host", "port", "target"),
    [
        ("/a b?c#d", "given", None, "/a b?c#d"),
        ("//etc/passwd", "given", None, "//etc/passwd"),
        ("HTTPS://me:secret@a.example:8443/..\\b", "a.example:8443", 8443, "/..\\b"),
        ("http://[2001:db8::1]?a", "[2001:db8::1]", None, "/?a"),
        ("a.example/.env", "a.example", None, "/.env"),
    ],
)
def test_a_url_is_split(url, host, port, target):
    request = request_for(url, "GET", 404, bytes(4), "given")
    assert (request.headers, request.port, request.target) == ({"host": host}, port, target)


@pytest.mark.parametrize("url", ["", ".env", "ftp://a.example/", "http://a.example:99999/"])
def test_what_is_no_url_is_refused(url):
    with pytest.raises(InputError, match="is no URL; write one like"):
        request_for(url, "GET", 404, bytes(4), None)


def explained(*arguments):
    done = muster("explain", "--no-site", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_reading_and_the_rule_are_shown_as_text(zeek):
    url = os.fsdecode(b"/a/%252e%252e/.GIT/<b>\xff?\x1b[2J")
    lines = [" ".join(line.split()) for line in explained(url).splitlines()]
    assert {r"path /.git/<b>\xff", "rule git-directory (high)"} <= set(lines)
    assert all(line.isascii() and line.isprintable() for line in lines)
    assert lines[-1] == "result an alarm, under the rule git-directory"


def test_an_exemption_decides_only_for_its_client(zeek, tmp_path):
    (tmp_path / "rules").write_text("name part how value host\nhr path prefix /hr in.example\n")
    (tmp_path / "exempt").write_text("# Ours\n203.0.113.9 - - hr\n")
    files = ("--rules", tmp_path / "rules", "--exemptions", tmp_path / "exempt", "--json")

    def decision(*arguments):
        result = json.loads(explained(*files, *arguments))
        return result["rule"], result["alarm"], result["exemptions"], len(result["passed_over"])

    assert decision("http://in.example/hr") == ("hr", "hr", [], 0)
    exempted = decision("http://in.example/hr", "--client", "203.0.113.9")
    assert exempted == ("hr", None, [f"{tmp_path}/exempt:2"], 0)
    assert decision("http://out.example/hr") == (None, None, [], 1)
