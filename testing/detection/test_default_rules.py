"""The built-in rules, and what they leave alone."""

import re

from support import SCRIPTS
from support.logs import standalone
from support.traffic import alarms_by_target, remote, requests_for
from support.web import visit
from zeek_muster.traffic.synth import Trace

EXAMPLES = {
    "unix-accounts": [
        "/../../../etc/passwd",
        "/a/b/c/../etc/shadow",
        "/static../etc/passwd",
        "/@fs/etc/passwd",
        "/static//etc/passwd",
    ],
    "htpasswd": ["/private/.htpasswd"],
    "windows-system": [
        "/..%c1%1c../winnt/system32/cmd.exe?/c+dir",
        "/x?f=..\\..\\boot.ini",
        "/x?f=C:\\boot.ini",
    ],
    "unix-system": ["/etc/hosts"],
    "process-state": ["/x?f=....//....//proc/self/environ", "/view?f=/proc/self/environ"],
    "system-traversal": ["/../../var/log/auth.log", "/cgi-bin/../../../bin/sh"],
    "system-file-parameter": [
        "/view?file=/etc/passwd",
        "/get?url=file:///etc/passwd",
        "/x.php?file=/etc/passwd&q=/etc/",
        "/v?f=etc/hosts",
        "/v?f=php://filter/read=x/resource=/etc/passwd",
        "/v?f=/var/log/auth.log",
    ],
    "system-path": ["/proc/version"],
    "ssh-keys": ["/.ssh/authorized_keys", "/id_ed25519"],
    "tls-key": ["/ssl/server.key"],
    "cloud-credentials": ["/.aws/credentials", "/terraform.tfstate.backup"],
    "tool-credentials": ["/.npmrc", "/.vscode/sftp.json"],
    "shell-history": ["/.bash_history"],
    "git-directory": ["/.git", "/app/.git/HEAD", "/..%u2215.git%u2216HEAD"],
    "vcs-directory": ["/.svn/wc.db"],
    "env-file": ["/.env", "/api/.env.production", "/.env%3f.css", "/view?f=.env", "/sendgrid.env"],
    "ci-config": ["/.gitlab-ci.yml"],
    "ds-store": ["/.DS_Store"],
    "wordpress-config": ["/wp-config.php.bak", "/.wp-config.php.swp"],
    "server-config": ["/.htaccess", "/WEB-INF/web.xml"],
    "app-config": ["/config/database.yml"],
    "app-internals": ["/actuator/heapdump"],
    "source-backup": ["/index.php~", "/db.php.bak"],
    "site-backup": ["/dump.sql.gz", "/backup.zip"],
    "project-file": ["/composer.lock"],
    "hidden-file": ["/.idea/workspace.xml", "/v?f=.profile"],
    "config-file": ["/config.prod.yml"],
    "backup-file": ["/data/users.sql", "/www.zip"],
    "debug-page": ["/phpinfo.php", "/debug/pprof/heap"],
    "web-shell": ["/images/c99.php"],
    "script-in-uploads": ["/wp-content/uploads/2024/a.php"],
    "hidden-script": ["/wp-content/upgrade/index.php"],
    "known-exploit": ["/vendor/phpunit/src/Util/PHP/eval-stdin.php", "/?x=${jndi:ldap://a/b}"],
    "absent-product": ["/wp-login.php", "/manager/html"],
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
    *("/docs?topic=app.environment", "/search?q=.env", "/go?to=https://example.com/.env"),
    *("/login?next=/root/overview", "/page?path=/etc/tags/news", "/logo.png", "/config.json"),
]


def test_each_rule_has_examples_that_it_alone_names(zeek, tmp_path):
    expected = {target.encode(): rule for rule, targets in EXAMPLES.items() for target in targets}
    targets = [*expected, *(target.encode() for target in ORDINARY)]
    logs = standalone(zeek, tmp_path, requests_for(targets))
    assert alarms_by_target(logs, targets) == expected
    source = (SCRIPTS / "detectors" / "urls" / "default-rules.zeek").read_text()
    # No single request shows that one; test_site_knowledge.py does.
    assert set(re.findall(r'\$name="([^"]+)"', source)) == {*EXAMPLES, "found-secret"}
    assert max(len(alarm["uri"]) for alarm in logs.alarms) == 1024


def test_public_urls(zeek, shared, tmp_path):
    """Every target is answered 404, which is when the most rules apply."""
    files = {path.name: path.read_bytes().splitlines() for path in shared.glob("urls/*.txt")}
    targets = sorted({target for lines in files.values() for target in lines})
    rules = alarms_by_target(standalone(zeek, tmp_path, requests_for(targets)), targets)
    alarming = {name: sum(target in rules for target in lines) for name, lines in files.items()}
    lists = [name for name in files if name.startswith("list-") or "nasa" in name]
    assert sum(alarming[name] for name in lists) * 10_000 <= sum(len(files[n]) for n in lists)
    blog = {target for target in files["log-semicomplete-2015.txt"] if target in rules}
    assert all(target.startswith((b"/wp-", b"/administrator/")) for target in blog)
    known_probe = re.compile(rb"/\.env$|/\.git/|/wp-config\.")
    assert [t for t in targets if known_probe.search(t) and t not in rules] == []


def test_users_files_are_not_the_servers(zeek, tmp_path):
    quiet = [
        ("PUT", "/remote.php/dav/files/user/site/.htaccess", 201),
        ("GET", "/nextcloud/remote.php/webdav/app/.git/HEAD", 200),
        ("PROPFIND", "/share/site/.env", 404),
        ("GET", "/index.php/apps/files/ajax/download.php?dir=/site&files=.htaccess", 200),
        ("GET", "/group/tool/src/branch/main/public/.htaccess", 200),
        ("GET", "/group/tool/-/raw/main/.env.example", 200),
        ("GET", "/owner/tool/blob/main/wp-config.php", 200),
        ("GET", "/cgit/tool.git/tree/.npmrc", 200),
        ("GET", "/wp-login.php", 200),
        ("GET", "/phpmyadmin/", 401),
        ("GET", "/.custom/app", 200),
    ]
    alarming = [
        ("PUT", "/uploads/.htaccess", 201),
        ("GET", "/webdav/.env", 404),
        ("GET", "/raw/.env", 404),
        ("GET", "/remote.php/dav/../../.env", 404),
        ("GET", "/.git/x/y/blob/main/z", 404),
        ("PROPFIND", "/share/../../../etc/passwd", 404),
        ("GET", "/group/tool/-/raw/main/x?f=/etc/passwd", 200),
    ]
    trace = Trace()
    for number, (method, target, status) in enumerate(quiet + alarming):
        visit(trace, number, remote(number), target, status, method=method)
    alarms = standalone(zeek, tmp_path, trace).alarms
    assert [alarm["uri"] for alarm in alarms] == [target for _, target, _ in alarming]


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
    lines = standalone(zeek, tmp_path, requests_for(targets, 206), script).output.splitlines()
    assert len(lines) > len(targets)
    assert all(line.isprintable() and "SECRET" not in line for line in lines)
