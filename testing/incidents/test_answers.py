"""The list and one incident whole, from the logs of real runs."""

from pathlib import Path

import pytest

from support import assert_one_line, muster
from support.incident_logs import HOSTILE, HOSTILE_SOURCE, SCANNER
from support.traffic import REMOTE

# Its alarms and notices name no incident, and its incidents have no severity.
FIRST_RELEASE = Path(__file__).with_name("first-release")
V6 = "2001:db8:a:b::1"


def picked(rows, names):
    return [tuple(row[name] for name in names.split()) for row in rows]


def test_the_list_has_the_most_severe_first_and_adds_up_to_the_ledger(answer, real_logs):
    result = answer(real_logs["tsv"])
    probers = [row for row in result["incidents"] if row["src"] != SCANNER]
    assert picked(probers, "src severity alarms served probes") == [
        (REMOTE, "high", 3, 1, 0),
        (HOSTILE_SOURCE, "high", len(HOSTILE), 0, 0),
        (V6, "medium", 2, 0, 0),
    ]
    assert (SCANNER, 1, 41) in picked(result["incidents"], "src alarms ports")
    total = 6 + len(HOSTILE)
    assert result["totals"]["alarms"] == result["totals"]["logged"] == total
    assert result["ledger"] == {
        "raised": total,
        "delivered": total,
        "pending": 0,
        "folded": 0,
        "shed": 0,
    }
    assert result["warnings"] == []
    assert answer(real_logs["json"]) == result

    both = answer(*real_logs.values())
    assert (both["incidents"], both["logs"]["repeated"]) == (result["incidents"], total)


def test_one_incident_has_its_requests_answers_and_blocks(answer, real_logs):
    first, scan = answer(real_logs["tsv"], "--source", REMOTE, "--source", SCANNER)["incidents"]
    whole = answer(real_logs["tsv"], "--id", first["id"])
    assert whole["incident"] == first
    assert picked(whole["requests"], "uri status times") == [
        ("/etc/motd", 404, 2),
        ("/.git/config", 200, 1),
    ]
    assert picked(whole["served"], "dst uri") == [("192.0.2.81", "/.git/config")]
    assert picked(whole["answered"], "target replies served") == [
        ("192.0.2.81:80/tcp", 1, 1),
        ("192.0.2.80:80/tcp", 2, 0),
    ]
    assert picked(whole["blocks"], "action prefix")[0] == ("dry-run", f"{REMOTE}/32")
    events = [row["event"] for row in whole["timeline"]]
    assert events[:2] == ["open", "notice"] and {"dry-run", "closed"} <= set(events)
    assert any("Sensitive_URL_Served" in row["text"] for row in whole["timeline"])
    assert answer(*real_logs.values(), "--id", first["id"]) == whole

    scanned = answer(real_logs["json"], "--id", scan["id"])
    assert picked(scanned["answered"], "target") == [("192.0.2.80:22/tcp",)]
    assert scanned["requests"] == scanned["blocks"] == []


@pytest.mark.parametrize(
    ("flags", "sources"),
    [
        ("--source 198.51.100.0/26 --source 203.0.113.5", [REMOTE, SCANNER]),
        ("--source 2001:db8:a:b:5::2", [V6]),
        ("--kind scans", [SCANNER]),
        ("--kind sensitive_url --since 2023-11-14T23:13:25.500+01:00", [HOSTILE_SOURCE, V6]),
        ("--since 1700000004 --until 2023-11-14T22:13:25Z", [REMOTE]),
        ("--since 7d", []),
    ],
)
def test_filters(answer, real_logs, flags, sources):
    result = answer(real_logs["tsv"], *flags.split())
    assert [row["src"] for row in result["incidents"]] == sources
    assert result["totals"]["incidents"] == len(sources)


def test_the_first_releases_alarms_and_notices_find_their_incidents(answer):
    listed = answer(FIRST_RELEASE)["incidents"]
    assert picked(listed, "src severity alarms logged served") == [
        (REMOTE, "high", 3, 3, 1),
        ("2001:db8:1::1", "medium", 2, 2, 0),
        (REMOTE, "medium", 1, 1, 0),
        (REMOTE, None, 1, 1, 0),
    ]
    whole = answer(FIRST_RELEASE, "--id", listed[0]["id"])
    assert whole["incident"]["rules"] == ["env-file", "git-directory", "unix-system"]
    assert picked(whole["alarms"], "uri") == [("/.env",), ("/etc/motd",), ("/.git/config",)]
    events = [row["event"] for row in whole["timeline"]]
    assert events == "open notice dry-run notice update end closed".split()


def test_alarms_without_their_incidents_rows_are_still_listed(answer, incidents):
    alarms = FIRST_RELEASE / "muster_alarm.log"
    listed = answer(alarms)["incidents"]
    assert picked(listed, "alarms state") == [(4, "unknown"), (2, "unknown"), (1, "unknown")]
    assert "/.git/config" in incidents(alarms, "--id", listed[0]["id"]).out


def test_a_table_says_what_it_leaves_out(incidents):
    lines = incidents(FIRST_RELEASE, "--limit", 1).out.splitlines()
    assert lines[0] == "4 incidents with 7 alarms (1 served) and 40 probes."
    assert "(1 of 4;" in lines[-3]
    assert lines[-1].split()[:4] == ["urgent", "02361991ba12-3", "Sensitive_URL", REMOTE]
    without_alarms = incidents(*FIRST_RELEASE.glob("muster_[il]*")).out
    assert "have 7 more alarms than these files" in without_alarms


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent"], ["absent", "no such file"]),
        ([__file__], [__file__, "muster_alarm.log"]),
        ([FIRST_RELEASE, "--id", "x"], ["--id x", "without --id"]),
        ([FIRST_RELEASE, "--id", "x", "--kind", "urls"], ["leave out"]),
        ([FIRST_RELEASE, "--since", "Monday"], ["--since", "2025-03-14"]),
        ([FIRST_RELEASE, "--since", "1d", "--until", "2d"], ["swap"]),
        ([FIRST_RELEASE, "--source", "example.com"], ["--source", "prefix"]),
        ([FIRST_RELEASE, "--html", __file__], ["--force"]),
    ],
)
def test_bad_usage_gets_one_line(arguments, words):
    assert_one_line(muster("incidents", *arguments), 2, *words)
