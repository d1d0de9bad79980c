"""Rule and exemption files, as people write and save them."""

import random
import re

import pytest

from support import PROJECT
from support.logs import clustered, standalone
from support.traffic import REMOTE, SERVER, alarms_by_target, port_scans, remote, requests_for
from zeek_muster.traffic.synth import Trace, http_reply, http_request

RULES = "#fields\tname\tpart\thow\tvalue\n"
RULES += "admin\tpath\tprefix\t/Admin\nsql\tquery\tcontains\tunion select\n"
TARGETS = [b"/admin/x", b"/?q=UNION+select", b"/other", b"/.env"]

SAVED_AS = {
    "plain": RULES.encode(),
    "crlf-bom": b"\xef\xbb\xbf" + RULES.replace("\n", "\r\n").encode(),
    "cr": RULES.replace("\n", "\r").encode(),
    "blank-lines": ("\n# Ours\n" + RULES.replace("\n", "  \n \t\n")).encode(),
    "spaces": RULES.replace("\t", "   ").rstrip().encode(),
    "lined-up": RULES.replace("\t", "\t\t").encode(),
    "no-header": RULES.split("\n", 1)[1].encode(),
    "spreadsheet": b'How\tName\tPart\tValue\tNotes\n"prefix"\tadmin\tpath\t/admin\t\n'
    b'Contains\tsql\tquery\t"union select"\tfrom March\n\t\t\t\t\n',
}


def files(tmp_path, rules=None, exemptions=None):
    script = ""
    for option, content in (("url_rule_files", rules), ("exemption_files", exemptions)):
        if content is not None:
            path = tmp_path / option
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            script += f'redef Muster::{option} += {{ "{path}" }};\n'
    return script


def complaints(logs):
    """By line number."""
    found = (re.search(r"_files:(\d+): (.*)", row["message"]) for row in logs.rows("reporter"))
    return {int(match[1]): match[2] for match in found if match}


@pytest.mark.parametrize("style", SAVED_AS)
def test_rules_work_however_they_were_saved(zeek, tmp_path, style):
    logs = standalone(zeek, tmp_path, requests_for(TARGETS), files(tmp_path, SAVED_AS[style]))
    assert list(alarms_by_target(logs, TARGETS).values()) == ["admin", "sql", "env-file"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (RULES.encode("utf-16"), "UTF-16"),
        (RULES.replace("\t", ",").encode(), "not divided by tabs"),
        (RULES.replace("how", "hwo").encode(), "lacks the column 'how'"),
        (RULES.replace("value", "value\tmetod").encode(), "lacks the column 'method'"),
        (b"x" * (9 << 20), "over 8 MiB"),
        (None, "does not exist"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_named_and_the_built_in_rules_stay(zeek, tmp_path, content, words):
    script = files(tmp_path, content or b"")
    if content is None:
        (tmp_path / "url_rule_files").unlink()
    logs = standalone(zeek, tmp_path, requests_for(TARGETS), script, allow_complaints=True)
    (message,) = (row["message"] for row in logs.rows("reporter") if "_files" in row["message"])
    assert words in message
    assert [alarm["rule"] for alarm in logs.alarms] == ["env-file"]


def test_bad_rules_are_reported_by_line_and_the_others_stay(zeek, tmp_path):
    regexes = [
        "(a",
        "a)",
        "*a",
        "a|",
        "[a",
        "a{2,1}",
        "a{999}{999}",
        r"\d+",
        "(?:a)",
        "[z-a]",
        "a\\",
    ]
    bad = [f"x\tpath\tregex\t{regex}" for regex in regexes]
    bad += ["x\tpth\tequals\t/a", "x\tpath\tlike\t/a", "x\tpath\tequals", "x\tpath\tprefix\tadmin"]
    bad += ["no-such-rule\t-\toff\t-", "x\tpath\tequals\t/a\textra"]
    script = files(tmp_path, RULES + "\n".join([*bad, "env-file\t-\toff\t-"]))
    logs = standalone(zeek, tmp_path, requests_for(TARGETS), script, allow_complaints=True)
    assert sorted(complaints(logs)) == list(range(4, 4 + len(bad)))
    assert [alarm["rule"] for alarm in logs.alarms] == ["admin", "sql"]


def test_random_regexes_are_refused_or_match_as_in_python(zeek, tmp_path):
    """Checks the validator and the choice of needles. Each rule has a method of its own."""
    dice = random.Random(7)
    atoms = [
        *"aabbc/",
        "ab",
        "bc",
        r"\.",
        ".",
        "[ab]",
        "[^a]",
        *"(()|*+?$",
        "{2}",
        "{0,1}",
        "[",
        "{",
    ]
    regexes = ["".join(dice.choices(atoms, k=dice.randint(1, 6))) for _ in range(300)]
    methods = ["M" + "".join(chr(65 + int(d)) for d in str(n)) for n in range(len(regexes))]
    rules = "name\tpart\thow\tvalue\tmethod\n"
    rules += "".join(f"r\tquery\tregex\t{r}\t{m}\n" for r, m in zip(regexes, methods))
    trace, queries = Trace(), ["".join(dice.choices("abc/.", k=5)) for _ in range(12)]
    for number, method in enumerate(methods):
        connection = trace.connection(number, remote(number), SERVER, 80).open()
        for query in queries:
            request = http_request(b"/?" + query.encode(), method=method)
            connection.request(request).reply(http_reply(404))
    logs = standalone(zeek, tmp_path, trace, files(tmp_path, rules), allow_complaints=True)

    refused, alarms, compared = complaints(logs), logs.alarms, 0
    for number, regex in enumerate(regexes):
        found = {alarm["uri"][2:] for alarm in alarms if alarm["src"] == remote(number)}
        if number + 2 in refused:
            assert not found
            assert not re.fullmatch(r"([abc/.]|\\\.|\[ab\]|\[\^a\])+\+?", regex), refused[
                number + 2
            ]
        elif not re.search(r"[*+?}$][*+?{$]|\[[^]]*\[", regex):
            assert found == {query for query in queries if re.search(regex, query)}, regex
            compared += 1
    assert compared > 60 and len(refused) > 60


def test_classes_and_repeats_in_a_regex(zeek, tmp_path):
    rules = r"up path regex /[[:alpha:]]p[0-9]{1,3}[^\]a-z]php$"
    targets = [b"/Up12.php", b"/up1234.php", b"/up1xphp"]
    logs = standalone(zeek, tmp_path, requests_for(targets), files(tmp_path, rules))
    assert alarms_by_target(logs, targets) == {b"/Up12.php": "up"}


def test_rules_may_name_a_host_a_method_and_a_severity(zeek, tmp_path):
    rules = """name part how value method host severity
        evil host suffix .evil.example - - low
        upload path equals /up POST - high
        intranet path prefix /hr - *.example.org -
    """
    cases = [
        ("GET", "WWW.Evil.example.:8080", b"/a%20b", "evil"),
        ("GET", "other.example", b"http://x.evil.example/", "evil"),
        ("POST", "a.evil.example", b"/up", "upload"),
        ("GET", "example.com", b"/up", None),
        ("GET", "in.example.org", b"/hr/pay", "intranet"),
        ("GET", "example.com", b"/hr/rules", None),
    ]
    trace = Trace()
    connection = trace.connection(0, REMOTE, SERVER, 80).open()
    for method, host, target, _ in cases:
        connection.request(http_request(target, host, method)).reply(http_reply(404))
    logs = standalone(zeek, tmp_path, trace, files(tmp_path, rules))
    expected = [(target.decode(), rule) for _, _, target, rule in cases if rule]
    assert [(alarm["uri"], alarm["rule"]) for alarm in logs.alarms] == expected
    assert [row["tags"] != "(empty)" for row in logs.rows("http")] == [bool(c[3]) for c in cases]


def test_rules_may_name_a_status_and_an_unless_excuses_one_parameter(zeek, tmp_path):
    rules = """name part how value status unless
        gone path prefix /old 404,3xx -
        debug query contains debug=1 - (^|&)q=
        whole target contains /hr/ - ^/hr/open|token=
    """
    cases = {"/old/a": 404, "/old/b": 302, "/?debug=1&q=x": 200, "/hr/pay?token=1": 200}
    quiet = {"/old/c": 200, "/?a=b&q=debug=1": 200, "/hr/open?x=1": 200}
    trace = Trace()
    for number, (target, status) in enumerate({**cases, **quiet}.items()):
        trace.fetch(number, remote(number), SERVER, [target.encode()], status)
    logs = standalone(zeek, tmp_path, trace, files(tmp_path, rules))
    assert [alarm["uri"] for alarm in logs.alarms] == list(cases)


def test_the_example_of_the_manual_works_with_and_without_its_header(zeek, tmp_path):
    example = re.search(r"```\n(#fields.*?)```", (PROJECT / "docs/urls.md").read_text(), re.S)[1]
    targets = [b"/payroll/2026", b"/upload.php", b"/portal/admin", b"/.DS_Store"]
    for rules in (example, example.split("\n", 1)[1]):
        logs = standalone(zeek, tmp_path, requests_for(targets), files(tmp_path, rules))
        found = [(alarm["rule"], alarm["severity"]) for alarm in logs.alarms]
        assert found == [("payroll", "high"), ("old-portal", "low")]


def test_likely_slips_are_reported_and_stay_active(zeek, tmp_path):
    rules = """name part how value method
        a path equals /up PSOT
        b path suffix *.sqlite -
        c path contains ?debug=1 -
        d path equals /up PURGE
    """
    trace = requests_for([b"/x*.sqlite"], 200)
    logs = standalone(zeek, tmp_path, trace, files(tmp_path, rules), allow_complaints=True)
    assert sorted(complaints(logs)) == [2, 3, 4] and "write POST" in complaints(logs)[2]
    assert [alarm["rule"] for alarm in logs.alarms] == ["b"]


def test_regexes_that_share_text_are_told_apart_or_refused(zeek, tmp_path):
    lines = [rf"own{n} path regex /a{n:04}[0-9]+/index\.php$" for n in range(1000)]
    lines += [rf"same{n} path regex /shared/[a-z]{{{n + 1}}}$" for n in range(301)]
    lines += ["huge path regex /x(" + "a?" * 100 + "){2000}b"]
    targets = [b"/blog/2024/1000/index.php", b"/a09997/index.php"]
    script = files(tmp_path, "\n".join(lines))
    logs = standalone(zeek, tmp_path, requests_for(targets), script, allow_complaints=True)
    assert sorted(complaints(logs)) == [1301, 1302]
    assert alarms_by_target(logs, targets) == {targets[1]: "own999"}


def test_rules_past_the_limit_are_refused_with_one_message(zeek, tmp_path):
    lines = [f"r path equals /{n}" for n in range(25010)] + ["env-file - off -"]
    targets = [b"/24999", b"/25000", b"/.env"]
    script = files(tmp_path, "\n".join(lines))
    logs = standalone(zeek, tmp_path, requests_for(targets), script, allow_complaints=True)
    assert list(complaints(logs)) == [25001]
    assert list(alarms_by_target(logs, targets)) == [b"/24999"]


@pytest.mark.parametrize("workers", [0, 2])
def test_exemptions(zeek, tmp_path, workers):
    """The trace begins on 2023-11-14 at 22:13:20 UTC."""
    exemptions = f"""#fields src dst port rule until comment
        {remote(0)} - - - - Our own scanner
        {remote(1)} - - scans 2023-11-14
        {remote(2)} - - - 2023-11-14T22:13
        {remote(3)} 192.0.2.0/25 80,443/tcp Env-File -
        {remote(4)} 192.0.2.128/25 - - -
        198.51.100.300 - - - -
        - - - - -
        {remote(4)} - - - 14/11/2030
        {remote(4)} - 99999 - -
        {remote(4)} - - no-such-rule -
    """
    trace = port_scans(5, range(1, 31))
    for number in range(5):
        trace.fetch(0, remote(number), SERVER, [b"/.env", b"/.htpasswd"])
    script = files(tmp_path, exemptions=exemptions)
    if workers:
        logs = clustered(tmp_path, trace, script, workers=workers, allow_complaints=True)
    else:
        logs = standalone(zeek, tmp_path, trace, script, allow_complaints=True)
    rules = [sorted(a["rule"] for a in logs.alarms if a["src"] == remote(n)) for n in range(5)]
    everything = ["env-file", "htpasswd", "pairs"]
    assert rules == [[], everything[:2], everything, everything[1:], everything]
    hits = logs.rows("muster_exemption")
    assert sum(int(row["hits"]) for row in hits if row["line"].endswith(":2")) == 32
    if not workers:
        assert sorted(complaints(logs)) == [7, 8, 9, 10, 11]
