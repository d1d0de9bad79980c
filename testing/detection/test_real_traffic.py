"""Traffic that real tools made."""

import subprocess

import pytest

from support import shared_files
from support.logs import Logs, clustered, standalone


def test_curl_and_nmap(zeek, hosts, tmp_path):
    curl = "curl -s --noproxy * --path-as-is http://192.0.2.80"
    pcap = hosts.capture(
        f"{curl}/index.html",
        f"{curl}/../../../../etc/motd",
        f"{curl}/.env",
        "nmap -n -Pn -sS -p 1-100 192.0.2.80",
    )
    for logs in (standalone(zeek, tmp_path, pcap), clustered(tmp_path, pcap, workers=2)):
        assert sorted((a["note"], a["uri"], a["status"]) for a in logs.alarms) == [
            ("Muster::Port_Scan", "-", "-"),
            ("Muster::Sensitive_URL", "/../../../../etc/motd", "404"),
            ("Muster::Sensitive_URL", "/.env", "200"),
        ]
        assert set(logs.notes) == {"Port_Scan", "Sensitive_URL", "Sensitive_URL_Served"}


@pytest.mark.parametrize("name", shared_files("captures/*"))
def test_public_capture_is_silent(zeek, shared, tmp_path, name):
    bare = subprocess.run([zeek.binary, "-r", shared / name], cwd=tmp_path, capture_output=True)
    if bare.returncode:
        assert b"fatal error" in bare.stderr
        pytest.skip("Zeek itself cannot read this file")
    logs = standalone(zeek, tmp_path, shared / name)
    assert not logs.alarms and not logs.notices()
    messages = [
        [row["message"] for row in each.rows("reporter")] for each in (logs, Logs(tmp_path))
    ]
    assert messages[0] == messages[1]
