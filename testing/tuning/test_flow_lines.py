"""The lines of conn.log and of the kernel's firewall log."""

import json
import os
import time
from contextlib import suppress
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zeek_muster.capture.build import FIN, PSH, SYN, URG
from zeek_muster.errors import InputError
from zeek_muster.tuning import conn_log, firewall_log
from zeek_muster.tuning.flow import Flow
from zeek_muster.tuning.flow_packets import timed_frames
from zeek_muster.tuning.log_file import LogFile
from zeek_muster.weblogs.request import Request, UnusableLineError

NOON = 1760097600
SOURCE, TARGET = ip_address("198.51.100.7").packed, ip_address("192.0.2.80").packed

HEAD = (
    "gw kernel: [12.345678] [UFW BLOCK] IN=eth0 OUT= MAC=02:00:00:00:00:01:02:00:00:00:00:02:08:00"
    " SRC=198.51.100.7 DST=192.0.2.80 LEN=60 TOS=0x00 PREC=0x00 TTL=50 ID=1 DF"
)
SYN_LINE = f"{HEAD} PROTO=TCP SPT=40000 DPT=23 WINDOW=1024 RES=0x00 SYN URGP=0"
ISO = "2025-10-10T14:00:00+02:00 "
ROW = {
    "ts": NOON,
    "id.orig_h": "198.51.100.7",
    "id.orig_p": 40000,
    "id.resp_h": "192.0.2.80",
    "id.resp_p": 23,
    "proto": "tcp",
    "conn_state": "REJ",
}


def read(tmp_path, *lines, written=NOON):
    (tmp_path / "log").write_text("".join(f"{line}\n" for line in lines))
    os.utime(tmp_path / "log", (written, written))
    log = LogFile(tmp_path / "log")
    return log, [entry for _, entry in log.entries(lambda _: None)]


@pytest.mark.parametrize(
    "stamp",
    [
        ISO,
        "2025-10-10T12:00:00.000000Z ",
        "2025-10-10T12:00:00+0000 ",
        "<4>1 2025-10-10T12:00:00Z ",
        time.strftime("%Y-%m-%d %H:%M:%S ", time.localtime(NOON)),
        time.strftime("%b %e %H:%M:%S ", time.localtime(NOON)),
    ],
)
def test_the_stamps_of_syslog_and_the_journal(tmp_path, stamp):
    expected = Flow(NOON * 10**6, SOURCE, 40000, TARGET, 23, 6, flags=SYN, resp_is_local=True)
    assert read(tmp_path, stamp + SYN_LINE)[1] == [expected]


def test_a_log_with_no_year_may_span_new_year(tmp_path):
    lines = f"Dec 31 23:59:59 {SYN_LINE}", f"Jan  1 00:00:01 {SYN_LINE}"
    _, (old, new) = read(tmp_path, *lines, written=time.mktime((2026, 1, 3, 0, 0, 0, 0, 0, -1)))
    assert new.microseconds - old.microseconds == 2 * 10**6


@pytest.mark.parametrize(
    ("end", "fields"),
    [
        ("TCP SPT=1 DPT=2 SEQ=5 ACK=0 RES=0x00 URG PSH FIN URGP=0", {"flags": FIN | PSH | URG}),
        ("TCP SPT=1 DPT=2 WINDOW=1024 RES=0x00 URGP=0", {"flags": 0}),
        ("UDP SPT=53 DPT=5060 LEN=40", {"protocol": 17, "orig_size": 32, "resp_packets": 0}),
        ("ICMP TYPE=8 CODE=0 ID=1 SEQ=1", {"protocol": 1, "orig_port": 8}),
        (
            "ICMP TYPE=3 CODE=3 [SRC=192.0.2.80 DST=203.0.113.1 PROTO=UDP SPT=1 DPT=2 LEN=9 ]",
            {"protocol": 1, "orig": SOURCE, "resp_port": 3},
        ),
        ("47", {"protocol": 47}),
    ],
)
def test_the_packets_that_a_firewall_logs(tmp_path, end, fields):
    _, (flow,) = read(tmp_path, f"{ISO}{HEAD} PROTO={end}")
    assert {name: getattr(flow, name) for name in fields} == fields


def test_other_lines_of_syslog_are_not_taken_for_blocked_packets(tmp_path):
    request = f'198.51.100.7 - - [10/Oct/2025:14:00:00 +0200] "GET / HTTP/1.1" 200 1 "{SYN_LINE}"'
    log, entries = read(
        tmp_path,
        f"{ISO}gw kernel: eth0: link up",
        ISO + SYN_LINE.replace("BLOCK", "ALLOW"),
        f"{ISO}{HEAD} FRAG:185 PROTO=UDP",
        f"{ISO}gw nginx: {request}",
    )
    assert [type(entry) for entry in entries] == [Request]
    assert [(each.first_line, each.lines) for each in log.skipped.values()] == [(1, 3)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (SYN_LINE.removeprefix("gw kernel: "), "no date and time; use journalctl"),
        (json.dumps({**ROW, "id.resp_p": 65536}), "lack conn.log's"),
        (json.dumps({**ROW, "id.resp_h": "::1"}), "lack conn.log's"),
    ],
)
def test_a_file_of_unusable_lines_is_refused_with_the_cause(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"log:1: .*{cause}"):
        read(tmp_path, line)


@pytest.mark.parametrize(
    ("more", "history"),
    [
        ({}, "Sr"),
        ({"history": "SrR"}, "SrR"),
        ({"conn_state": "RSTO", "orig_bytes": 0, "resp_bytes": 0}, "ShAR"),
        ({"conn_state": "SF", "proto": "udp"}, "Dd"),
    ],
)
def test_the_state_stands_in_for_a_missing_history(more, history):
    assert conn_log.read_row({**ROW, **more}).history == history


@given(
    st.integers(0, len(ISO + SYN_LINE)),
    st.text(" =[]-:09\xff", max_size=4),
    st.sampled_from([*ROW, "history", "duration", "orig_pkts", "resp_bytes", "orig_ip_bytes"]),
    st.one_of(st.floats(), st.integers(), st.text("SHADFRshadfr^-", max_size=9), st.just([])),
    st.sampled_from(["tcp", "udp", "icmp"]),
)
def test_a_damaged_line_gives_packets_or_is_skipped(at, text, column, value, proto):
    line, flows = ISO + SYN_LINE, []
    with suppress(UnusableLineError):
        flows.append(firewall_log.read_line(line[:at] + text + line[at + 1 :], NOON))
    with suppress(UnusableLineError):
        flows.append(conn_log.read_row({**ROW, "id.orig_p": 8, "proto": proto, column: value}))
    for flow in flows:
        times = [at for at, _ in timed_frames(flow, 1)]
        assert times == sorted(times) and all(at >= flow.microseconds for at in times)
