"""URLs with HTML, terminal escapes or bytes that are not UTF-8 stay text in each output."""

import json
import os
import re
import subprocess
from html.parser import HTMLParser

import pytest

from support import SLOWNESS
from support.incident_logs import HOSTILE_SOURCE

SHOWN = [
    "www.example.com/<script>document.title='taken'</script><img/src=x/onerror=alert(1)>/.env",
    r"www.example.com/\x1b[2J\x1b]0;taken\x07/.env",
    r"www.example.com/\xff\xfe\xc0\xaf/.env",
    r"www.example.com/\xc2\x9b2J\xe2\x80\xae/.env",
    "www.example.com/[bold]:smile:$x^$\"',#/.env",
]

CHROMIUM = """chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --dump-dom""".split()


def is_plain(text):
    return not re.search(r"[^\n -~]", text)


@pytest.fixture
def hostile_id(answer, real_logs):
    return answer(real_logs["tsv"], "--source", HOSTILE_SOURCE)["incidents"][0]["id"]


@pytest.mark.parametrize("form", ["tsv", "json"])
def test_the_terminal_and_json_get_plain_text(incidents, real_logs, hostile_id, form):
    table = incidents(real_logs[form], "--id", hostile_id).out
    assert is_plain(table)
    assert [url for url in SHOWN if f"  {url}\n" not in table] == []
    text = incidents(real_logs[form], "--id", hostile_id, "--json").out
    assert is_plain(text)
    assert json.loads(text)["requests"][0]["uri"] == SHOWN[0].removeprefix("www.example.com")


def test_raw_bytes_in_any_column_or_file_name_stay_text(incidents, tmp_path):
    raw = b"<b>\x1b[2J\xff\r"
    fields = b"#fields\tts\tid\tnote\tsrc\trule\thost\turi\tdst\tstatus\tincident\n"
    row = b"\t".join([b"1700000000", *[raw] * 7, b"200", b"i-1\n"])
    (tmp_path / os.fsdecode(b"muster_alarm." + raw)).write_bytes(fields + row + b"cut")
    for flags in ([], ["--id", "i-1"]):
        printed = incidents(tmp_path, *flags)
        assert is_plain(printed.out + printed.err)
        assert all(r"<b>\x1b[2J\xff\x0d" in text for text in printed)
        page = tmp_path / "page.html"
        assert is_plain(incidents(tmp_path, *flags, "--json", "--html", page, "--force").out)
        assert "<b>" not in page.read_text() and r"&lt;b&gt;\x1b[2J\xff" in page.read_text()


class Document(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], set()
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links.update(value for name, value in attrs if name.endswith(("href", "src")))

    def handle_data(self, data):
        self.texts.append((self.lasttag, data))


def test_a_browser_shows_the_urls_as_text(incidents, need, real_logs, hostile_id, tmp_path):
    need("chromium")
    page = tmp_path / "page.html"
    incidents(real_logs["tsv"], "--id", hostile_id, "--html", page)
    flags = [f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    done = subprocess.run(
        [*CHROMIUM, *flags, page.as_uri()], capture_output=True, text=True, timeout=300 * SLOWNESS
    )
    document = Document(done.stdout)
    assert ("title", f"Incident {hostile_id}") in document.texts, done.stderr
    assert [url for url in SHOWN if ("td", url) not in document.texts] == []
    assert "svg" in document.tags and not document.tags & {"script", "img"}
    assert all(link.startswith("#") for link in document.links)
