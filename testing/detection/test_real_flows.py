"""The scan detector on public logs and captures. CONTRIBUTING.md names the files."""

import gzip
import json
import re
from collections import defaultdict

import pytest

from support import muster
from support.logs import standalone

EXPOSED_HOST = "64.225.56.201"
LBL = "redef Site::local_nets += { 128.3.0.0/16, 131.243.0.0/16 };"


def tried(logs, local):
    done = muster("try", "--json", "--no-site", "--local", local, *logs)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["skipped"] == []
    return result


def failed_targets(logs):
    """By remote source: what was refused, unanswered or left half-open."""
    targets = defaultdict(set)
    for log in logs:
        for line in gzip.decompress(log.read_bytes()).decode().splitlines():
            if line.startswith("#fields"):
                columns = line.split("\t")[1:]
            elif not line.startswith("#"):
                row = dict(zip(columns, line.split("\t")))
                is_half_open = re.fullmatch("S[SW]*h[hR]*", row["history"])
                has_failed = is_half_open or row["conn_state"] in ("S0", "REJ")
                if has_failed and row["id.resp_h"] == EXPOSED_HOST:
                    targets[row["id.orig_h"]].add((row["id.resp_p"], row["proto"]))
    return targets


@pytest.fixture(scope="module")
def exposed(zeek, public):
    """Three days of one host on the Internet."""
    logs = sorted(public("rita/test_data/missing_host").glob("*/conn.*.log.gz"))
    return logs, tried(logs, EXPOSED_HOST)["alarms"]


def test_every_source_with_25_failed_targets_is_reported(exposed):
    logs, alarms = exposed
    scanners = {source for source, ports in failed_targets(logs).items() if len(ports) >= 25}
    reported = {alarm["src"] for alarm in alarms if alarm["note"] != "Muster::Distributed_Scan"}
    assert len(scanners) == 133
    assert scanners - reported == set()
    # The host itself, and the client that the data's README names.
    assert not reported & {EXPOSED_HOST, "73.54.23.243"}


def test_an_exposed_hosts_background_noise_is_no_campaign(exposed):
    campaigns = [alarm for alarm in exposed[1] if alarm["note"] == "Muster::Distributed_Scan"]
    assert [alarm for alarm in campaigns if alarm["rule"] in ("host", "port")] == []


def test_a_proxy_is_silent(zeek, public):
    result = tried(sorted(public("rita/test_data/proxy_rolling").glob("conn.*")), "10.0.0.0/8")
    assert result["connections"] > 7000 and result["alarms"] == []


@pytest.mark.parametrize(
    ("name", "scanners"),
    [
        ("23-tcp-scan", {"200.125.200.2"}),
        ("23-tcp", {"159.65.89.175"}),
        ("scan-1433", {"122.224.112.162"}),
        ("test-for-accurate-scan-summary", {"122.224.112.162"}),
    ],
)
def test_real_scanners_are_found(zeek, public, tmp_path, name, scanners):
    """Each is a source that tries 20 hosts or more on one port."""
    logs = standalone(zeek, tmp_path, public("scan-NG/tests/Traces") / f"{name}.pcap", LBL)
    assert scanners <= {row["src"] for row in logs.alarms if row["note"] == "Muster::Address_Scan"}
