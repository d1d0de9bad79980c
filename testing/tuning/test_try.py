"""zeek-muster try, against Zeek on packets that are built here."""

import codecs
import gzip
import json
from collections import Counter
from datetime import datetime

import pytest

from support import SCRIPTS, assert_one_line, muster
from support.logs import standalone
from support.traffic import SERVER
from zeek_muster.traffic.synth import EPOCH, Trace, http_reply

HOSTILE = r"/.git/<script>\x1b[2J\xff\xc2\x9b"

# Out of order, as servers write them.
LOG = "".join(
    f'{client} - - [10/Oct/2025:12:00:{second:02} +0000] "{request}" {status} 5 "-" "curl"\n'
    for client, second, request, status in [
        ("198.51.100.7", 3, "GET /wp-config.php HTTP/1.1", 404),
        ("198.51.100.7", 1, "GET /index.html HTTP/1.1", 200),
        ("2001:db8:1::7", 1, "GET /%252e%252e/etc/passwd HTTP/2.0", 404),
        ("198.51.100.8", 2, r"\x16\x03\x01", 400),
        ("198.51.100.8", 2, f"GET {HOSTILE} HTTP/1.1", 404),
        ("198.51.100.8", 3, "POST /payroll/2025 HTTP/1.0", 403),
        ("198.51.100.9", 4, f"GET /{'a' * 40000} HTTP/1.1", 414),
    ]
)


def replayed(zeek, directory, logs, script=""):
    """Shares no code with `try` above the building of headers, and uses the whole of Zeek."""
    trace = Trace()
    for line in b"".join(log.read_bytes() for log in logs).splitlines():
        start, _, rest = line.partition(b'] "')
        request, _, end = rest.partition(b'" ')
        if b" HTTP/" not in request:
            continue
        client, when = start.split()[0].decode(), start.partition(b"[")[2].decode()
        at = datetime.strptime(when, "%d/%b/%Y:%H:%M:%S %z").timestamp() - EPOCH
        server = "2001:db8::80" if ":" in client else SERVER
        head = codecs.escape_decode(request.rpartition(b" ")[0])[0] + b" HTTP/1.1\r\n"
        for header in zip((b"Referer", b"User-Agent"), end.split(b'"')[1::2]):
            head += b"%s: %s\r\n" % header if header[1] != b"-" else b""
        connection = trace.connection(at + len(trace) * 1e-6, client, server, 80).open()
        connection.request(head + b"\r\n").reply(http_reply(int(end[:3]), b"12345")).close()
    return standalone(zeek, directory, trace, "redef LogAscii::enable_utf_8 = F;" + script)


def findings(alarms):
    """Of rows of muster_alarm.log, or of `try --json`."""
    fields = ("note", "src", "rule", "severity", "status", "uri")
    return Counter((int(float(a["ts"])), *(str(a[f] or "-") for f in fields)) for a in alarms)


def tried(*arguments, **options):
    done = muster("try", "--json", "--no-site", *arguments, **options)
    assert done.returncode == 0, done.stderr
    assert "requests: 100%" in done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "access.log").write_text(LOG)
    return tmp_path / "access.log"


def test_an_access_log_and_its_http_log_give_the_alarms_of_the_packets(zeek, log, tmp_path):
    also_json = """event zeek_init() { Log::add_filter(HTTP::LOG,
        Log::Filter($name="json", $path="json", $config=table(["use_json"] = "T"))); }"""
    logs = replayed(zeek, tmp_path, [log], also_json)
    result = tried(log)
    assert findings(result["alarms"]) == findings(logs.alarms)
    assert [(alarm["line"], alarm["rule"]) for alarm in result["alarms"]] == [
        *(
            (3, "unix-accounts"),
            (5, "git-directory"),
            (1, "wordpress-config"),
            (7, "oversized-target"),
        )
    ]
    assert result["notices"] == Counter(row["note"] for row in logs.notices())
    assert (result["requests"], result["skipped"][0]["first_line"]) == (6, 4)

    (directory,) = logs.directories
    zipped = gzip.compress((directory / "http.log").read_bytes())
    (tmp_path / "http.log.gz").write_bytes(zipped)
    both = tried(tmp_path / "http.log.gz", "-", input=(directory / "json.log").read_text())
    expected = Counter((row["src"], row["rule"], int(row["status"])) for row in logs.alarms * 2)
    assert Counter((a["src"], a["rule"], a["status"]) for a in both["alarms"]) == expected


def test_new_files_are_compared_with_the_sites_and_text_stays_text(zeek, log, tmp_path):
    (tmp_path / "zeekctl.cfg").write_text(f"SitePolicyPath = {tmp_path}\n")
    (tmp_path / "local.zeek").write_text(f"""@load {SCRIPTS}
        redef Muster::url_rule_files += {{ "{tmp_path}/old" }};
        redef Muster::exemption_files += {{ "{tmp_path}/exempt" }};""")
    (tmp_path / "exempt").write_text("2001:db8:1::/48\n")
    (tmp_path / "old").write_text("payroll path prefix /payroll/\ngit-directory - off -\n")
    (tmp_path / "new").write_text("bad line\n")
    done = muster("try", log.name, "--site", ".", "--new-rules", "new", "--all", cwd=tmp_path)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert lines[:7] == [
        "The new files add 1 alarm.",
        "time src rule status line uri",
        f"2025-10-10T12:00:02Z 198.51.100.8 git-directory 404 access.log:5 {HOSTILE}",
        "",
        "The new files remove 1 alarm.",
        "time src rule status line uri",
        "2025-10-10T12:00:03Z 198.51.100.8 payroll 403 access.log:6 /payroll/2025",
    ]
    assert sum(line.startswith(f"exempted by {tmp_path}/exempt:1") for line in lines) == 2
    assert done.returncode == 1 and any(e.startswith(f"{tmp_path}/new:1: error:") for e in lines)


def test_bad_input_is_one_line(zeek, log, tmp_path):
    (tmp_path / "empty").touch()
    for arguments, words in [
        ([tmp_path / "none"], "none: No such file"),
        ([tmp_path / "empty"], "empty: no request, login or connection was found"),
        ([log, "--rules", tmp_path], "is not a plain file"),
    ]:
        assert_one_line(muster("try", "--no-site", *arguments), 2, words)


@pytest.mark.parametrize("name", ["erddap", "rootly"])
def test_the_public_logs_give_the_alarms_of_their_packets(zeek, public, tmp_path, name):
    paths = sorted(public("access-logs").glob(f"{name}*.log"))
    logs, result = replayed(zeek, tmp_path, paths), tried(*paths)
    assert result["requests"] == len(logs.rows("http"))
    # Packets that are made of a log lack the passwords.
    alarms = [alarm for alarm in result["alarms"] if "Guessing" not in alarm["note"]]
    assert logs.alarms and findings(alarms) == findings(logs.alarms)
    assert all(alarm["line"] for alarm in result["alarms"])
