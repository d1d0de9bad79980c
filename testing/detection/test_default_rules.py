"""The built-in rules, and what they leave alone."""

import re

from support import SCRIPTS
from support.logs import standalone
from support.traffic import REMOTE, SERVER, alarms_by_target, remote, requests_for
from zeek_muster.traffic.synth import Trace

EXAMPLES = {
    "unix-accounts": ["/../../../etc/passwd", "/a/b/c/../etc/shadow", "/static../etc/passwd"],
    "htpasswd": ["/private/.htpasswd"],
    "windows-system": ["/..%c1%1c../winnt/system32/cmd.exe?/c+dir", "/x?f=..\\..\\boot.ini"],
    "unix-system": ["/etc/hosts"],
    "process-state": ["/x?f=....//....//proc/self/environ"],
    "system-traversal": ["/../../var/log/auth.log", "/cgi-bin/../../../bin/sh"],
    "system-file-parameter": ["/view?file=/etc/passwd", "/get?url=file:///etc/passwd"],
    "ssh-keys": ["/.ssh/authorized_keys", "/id_ed25519"],
    "tls-key": ["/ssl/server.key"],
    "cloud-credentials": ["/.aws/credentials", "/terraform.tfstate.backup"],
    "tool-credentials": ["/.npmrc", "/.vscode/sftp.json"],
    "shell-history": ["/.bash_history"],
    "git-directory": ["/.git", "/app/.git/HEAD", "/..%u2215.git%u2216HEAD"],
    "vcs-directory": ["/.svn/wc.db"],
    "env-file": ["/.env", "/api/.env.production", "/.env%3f.css"],
    "ci-config": ["/.gitlab-ci.yml"],
    "ds-store": ["/.DS_Store"],
    "wordpress-config": ["/wp-config.php.bak", "/.wp-config.php.swp"],
    "server-config": ["/.htaccess", "/WEB-INF/web.xml"],
    "app-config": ["/config/database.yml"],
    "app-internals": ["/actuator/heapdump"],
    "source-backup": ["/index.php~", "/db.php.bak"],
    "site-backup": ["/dump.sql.gz", "/backup.zip"],
    "disguised-traversal": ["/%2e%2e/%2e%2e/anything.txt"],
    "over-encoded": ["/%" + "%3" * 12 + "1"],
    "over-complex": ["/./" + "a/" * 600],
    "oversized-target": ["/" + "a" * 33000],
}

ORDINARY = [
    *("/a/b/../img/x.gif", "/../../../en/page.htm", "/../etc/designs/site.css", "/..\\img\\x.gif"),
    *("/search?q=/etc/passwd", "/login?next=..%2F..%2Findex.html", "/wiki/etc/passwd"),
    *("/repo.git/info/refs", "/.github/x", "/.gitignore", "/.well-known/security.txt"),
    *("/.environment-report", "/blog/how-to-edit-wp-config", "/docs/wp-config.html"),
    *("/project/-/blob/main/.gitlab-ci.yml", "/files/tool-2.1.tar.gz", "/100%", "/a;b=c/d", "/?"),
    *("/r?u=http%25253A%25252F%25252Fexample.com", "/" + "a" * 32000, "*", "/...", "/%00"),
]


def test_each_rule_has_examples_that_it_alone_names(zeek, tmp_path):
    expected = {target.encode(): rule for rule, targets in EXAMPLES.items() for target in targets}
    targets = [*expected, *(target.encode() for target in ORDINARY)]
    logs = standalone(zeek, tmp_path, requests_for(targets))
    assert alarms_by_target(logs, targets) == expected
    source = (SCRIPTS / "urls" / "default-rules.zeek").read_text()
    assert set(re.findall(r'\$name="([^"]+)"', source)) == set(EXAMPLES)
    assert max(len(alarm["uri"]) for alarm in logs.alarms) == 1024


def test_public_urls(zeek, shared, tmp_path):
    """Only the two logs of servers that were really probed for files may alarm."""
    files = {path.name: path.read_bytes().splitlines() for path in shared.glob("urls/*.txt")}
    targets = sorted({target for lines in files.values() for target in lines})
    rules = alarms_by_target(standalone(zeek, tmp_path, requests_for(targets)), targets)
    alarming = {name: sum(target in rules for target in lines) for name, lines in files.items()}
    assert {name: number for name, number in alarming.items() if number} == {
        "log-erddap.txt": 311,
        "log-rootly-wordpress-2025.txt": 14,
    }
    known_probe = re.compile(rb"/\.env$|/\.git/|/wp-config\.")
    assert [t for t in targets if known_probe.search(t) and t not in rules] == []


def test_served_is_once_per_server_and_rule_and_capped(zeek, tmp_path):
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/.env"], 404)
    trace.fetch(1, REMOTE, "203.0.113.80", [b"/.env"], 200)
    trace.fetch(2, REMOTE, "192.0.2.81", [b"/.env", b"/a/.env", b"/.DS_Store"], 200)
    trace.fetch(3, remote(1), "192.0.2.81", [b"/.env"], 206)
    trace.fetch(4, REMOTE, "192.0.2.82", [x[0].encode() for x in EXAMPLES.values()][:10], 200)
    logs = standalone(zeek, tmp_path, trace)
    served = [notice["dst"] for notice in logs.notices("Served")]
    assert served == ["192.0.2.81"] + ["192.0.2.82"] * 3
    assert [notice["dst"] for notice in logs.rows("notice_alarm")] == served
    assert {alarm["note"] for alarm in logs.alarms} == {"Muster::Sensitive_URL"}


def test_notices_hold_no_secrets_and_no_control_bytes(zeek, tmp_path):
    targets = [
        b"/.env?token=SECRET",
        b"/.env;jsessionid=SECRET",
        b"/.env%3Ftoken=SECRET",
        b"http://user:SECRET@example.com/.env",
        b"/get?key=SECRET&file=../../etc/passwd",
        b"/\x1b[2J$(id)%s/.env",
    ]
    script = 'hook Notice::policy(n: Notice::Info) { print_raw(n$msg, n$sub, "\\n"); }'
    lines = standalone(zeek, tmp_path, requests_for(targets, 200), script).output.splitlines()
    assert len(lines) > len(targets)
    assert all(line.isprintable() and "SECRET" not in line for line in lines)
