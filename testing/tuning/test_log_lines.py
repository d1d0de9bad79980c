"""The lines of access logs and of http.log, as servers write them."""

import gzip
import json
from contextlib import suppress
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.access_logs import read_line
from zeek_muster.errors import InputError
from zeek_muster.tuning import http_log
from zeek_muster.tuning.log_file import MAX_LINE_BYTES, LogFile
from zeek_muster.tuning.zeek_log import row_in
from zeek_muster.weblogs.request import UnusableLineError
from zeek_muster.zeek_logs import Reader

TIME, NOON = "[10/Oct/2025:14:00:00 +0200]", 1760097600
LINE = f'198.51.100.7 - - {TIME} "GET /a HTTP/1.1" 404 12'


@pytest.mark.parametrize(
    ("line", "differences"),
    [
        (LINE, {}),
        (LINE.replace(TIME, "[2025-10-10T12:00:00Z]"), {}),
        (LINE.replace(TIME, "[2025-10-10T07:00:00.000-05:00]"), {}),
        (LINE.replace("- -", "- John Smith"), {"user": "John Smith"}),
        (LINE.replace("198", "::ffff:198").replace("/1.1", "/2.0"), {}),
        (LINE.replace(" HTTP/1.1", ""), {}),
        ("Oct 10 12:00:00 web nginx: " + LINE, {}),
        (LINE.replace("404", "-"), {"status": 0}),
        (LINE.replace("/a", r"/\" 200 \\\x22\xe4"), {"target": '/" 200 \\"\xe4'}),
        (LINE.replace("/a", '/"a b"'), {"target": '/"a b"'}),
        ("a.example:8080 " + LINE, {"headers": {"host": "a.example"}}),
        (
            LINE + r' "-" "a \"b\"" "203.0.113.1, 203.0.113.2" 0.003',
            {"headers": {"user-agent": 'a "b"', "x-forwarded-for": "203.0.113.1, 203.0.113.2"}},
        ),
    ],
)
def test_an_access_log_line(line, differences):
    assert vars(read_line(line)) == {
        "microseconds": NOON * 10**6,
        "client": ip_address("198.51.100.7").packed,
        "method": "GET",
        "login": "",
        "target": "/a",
        "status": 404,
        "headers": {},
        "server": None,
        "port": None,
        "body_bytes": 12,
        "body_type": "",
        "user": "",
        "evidence": "",
        "shows_browsers": False,
        **differences,
    }


@given(st.binary(min_size=1, max_size=12).filter(lambda tail: not tail.endswith(b" ")))
def test_any_target_comes_back_as_apache_escaped_it(tail):
    escapes = {0x22: r"\"", 0x5C: r"\\", 0x0A: r"\n"}
    escaped = (escapes.get(b) or (chr(b) if 32 <= b < 127 else rf"\x{b:02x}") for b in tail)
    request = read_line(LINE.replace("/a", "/" + "".join(escaped)))
    assert request.target.encode("latin-1") == b"/" + tail


ROW = {"ts": NOON, "id.orig_h": "::1", "id.resp_h": "::2", "method": "GET", "uri": "/%2e \\b\\xff"}


@pytest.mark.parametrize("ts", [NOON, NOON * 1000, "2025-10-10T12:00:00.000000Z"])
def test_a_json_row_gets_back_the_encoding_that_zeek_undid(ts):
    request = http_log.read_row(row_in(json.dumps({**ROW, "ts": ts}), Reader()))
    assert (request.microseconds, request.target) == (NOON * 10**6, "/%252e%20\\b%FF")


@given(
    st.integers(0, len(LINE)),
    st.text(' "[]\\-:/0x\xff', max_size=4),
    st.sampled_from([*ROW, "proxied", "resp_mime_types", "host", "id.resp_p", "status_code"]),
    st.one_of(st.none(), st.floats(), st.integers(), st.text(max_size=4), st.lists(st.integers())),
)
def test_a_damaged_line_is_read_or_skipped(at, text, column, value):
    with suppress(UnusableLineError):
        assert read_line(LINE[:at] + text + LINE[at + 1 :]).target
    with suppress(UnusableLineError):
        assert http_log.read_row(row_in(json.dumps({**ROW, column: value}), Reader())).target


def read(tmp_path, content):
    (tmp_path / "log").write_bytes(content)
    log = LogFile(tmp_path / "log")
    return log, [number for number, _ in log.entries(lambda _: None)]


def test_lines_are_numbered_however_the_file_was_saved(tmp_path):
    lines = ["\ufeff" + LINE, "", "junk", f"  {LINE}\t", "x" * MAX_LINE_BYTES, "junk", LINE]
    log, numbers = read(tmp_path, gzip.compress("\r\n".join(lines).encode(), 1))
    assert numbers == [1, 4, 7]
    assert [(each.first_line, each.lines) for each in log.skipped.values()] == [(3, 2), (5, 1)]


def test_a_gzipped_log_is_read_up_to_where_it_is_cut_off(tmp_path):
    whole = gzip.compress("".join(f"{LINE}{n}\n" for n in range(2000)).encode())
    log, numbers = read(tmp_path, whole[: len(whole) // 2])
    assert 500 < len(numbers) == log.cut_off_after < 2000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{LINE}\n{LINE}\n".encode("utf-16"), "UTF-16"),
        (LINE.replace("198.51.100.7", "client.example").encode(), "log addresses, not names"),
        (LINE.replace(" +0200", "").encode(), "no time like"),
        (LINE.replace("2025", "2038").encode(), "outside the years"),
        (b"#fields\tts\tuid\n1\tC1\n", "lack http.log's"),
        (b"#fields\tts\tid.orig_h\tid.resp_h\n1\t::1\t::2\n", "lack http.log's"),
        (b'{"remote_addr": "198.51.100.7"}', "lack the client, time or request"),
    ],
)
def test_a_file_of_another_kind_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"log:[12]: .*{cause}"):
        read(tmp_path, content)
