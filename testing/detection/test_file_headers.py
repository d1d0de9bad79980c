"""A line that only mentions columns is not taken for a file's header."""

import pytest

from support.logs import standalone
from support.traffic import alarms_by_target, remote, requests_for

REMARK = "# fields are divided by tabs"

EXEMPTIONS = {
    "comment-cell": "{0} - - - - scanner on any dst port until June\n{1} - - - -",
    "comment-cell-with-tabs": "{0}\t-\t-\t-\t-\tsrc, dst and port vary\n{1}\t-\t-\t-\t-",
    "remark-first": REMARK + "\n{0} - - - -\n{1} - - - -",
    "remark-later": "#fields src dst port rule until\n{0} - - - -\n" + REMARK + "\n{1} - - - -",
}

FIRST, SECOND = "first\tpath\tprefix\t/name", "second\tpath\tprefix\t/other"
RULES = {
    "value": f"first\tpath\tregex\t/x|name|part|how\n{SECOND}",
    "trailing-comment": f"{FIRST}\t# the name of this part says how\n{SECOND}",
    "remark-first": f"{REMARK}\n{FIRST}\n{SECOND}",
    "remark-later": f"#fields\tname\tpart\thow\tvalue\n{FIRST}\n{REMARK}\n{SECOND}",
}


def read_with(zeek, tmp_path, option, content, targets):
    (tmp_path / "file").write_text(content + "\n")
    script = f'redef Muster::{option} += {{ "{tmp_path}/file" }};'
    return standalone(zeek, tmp_path, requests_for(targets), script, allow_complaints=True)


@pytest.mark.parametrize("case", EXEMPTIONS)
def test_every_exemption_holds(zeek, tmp_path, case):
    content = EXEMPTIONS[case].format(remote(0), remote(1))
    logs = read_with(zeek, tmp_path, "exemption_files", content, [b"/.env"] * 3)
    assert [alarm["src"] for alarm in logs.alarms] == [remote(2)]
    assert not logs.complaints


@pytest.mark.parametrize("case", RULES)
def test_every_rule_holds(zeek, tmp_path, case):
    targets = [b"/name", b"/other", b"/index.html"]
    logs = read_with(zeek, tmp_path, "url_rule_files", RULES[case], targets)
    assert alarms_by_target(logs, targets) == {b"/name": "first", b"/other": "second"}
    assert not logs.complaints
