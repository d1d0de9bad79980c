"""Rotated, repeated, joined and damaged files."""

import bz2
import gzip
import json
import lzma
import random
import zlib
from collections import Counter
from ipaddress import IPv4Address, IPv6Address, ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zeek_muster.incidents import batches
from zeek_muster.incidents.database import open_database
from zeek_muster.incidents.files import read_rows

START = 1_700_000_000


def alarm(number, **others):
    row = {"ts": START + number, "id": f"a-{number}", "note": "My::Note", "src": "198.51.100.7"}
    return {**row, "incident": "i-1", **others}


def as_tsv(rows, separator="\t"):
    lines = [["#fields", *rows[0]], *(map(str, row.values()) for row in rows), ["#close", "now"]]
    body = "".join(separator.join(line) + "\n" for line in lines)
    return f"#separator \\x{ord(separator):02x}\n{body}".encode()


def as_json(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def test_every_form_is_read_and_a_repeat_counts_once(answer, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_BYTES", 1)
    alarms = [alarm(number) for number in range(12)]
    reordered = [dict(reversed(row.items())) for row in alarms]
    files = {
        "2023-11-14/muster_alarm.22:00:00-23:00:00.log.gz": gzip.compress(as_tsv(alarms[:2]))
        + gzip.compress(as_tsv(reordered[1:4])),
        "2023-11-14/muster_alarm.23:00:00-00:00:00.log.bz2": bz2.compress(as_json(alarms[3:6])),
        "it's [here]*/muster_alarm-23-11-14_22.00.00.log.xz": lzma.compress(
            as_tsv(alarms[6:8], "|")
        ),
        "spool/muster_alarm.log": as_json([alarm(8, ts="2023-11-14T22:13:28.000000Z"), alarms[8]]),
        "spool/json_streaming_muster_alarm.1.log": as_json(
            [alarm(9, ts=(START + 9) * 1000)]
        ).strip(),
        "spool/conn.log": as_json(alarms[10:]),
        "spool/.shadow.muster_alarm.log": b".log\n",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "current").symlink_to("spool")
    (tmp_path / "spool/loop").symlink_to("..")

    result = answer(tmp_path, tmp_path / "spool/conn.log")
    assert result["warnings"] == []
    assert [result["logs"][name] for name in ("files", "alarm_rows", "repeated")] == [5, 10, 3]
    assert result["incidents"][0]["last"] == "2023-11-14T22:13:29.000000Z"
    whole = answer(tmp_path, "--id", "i-1")
    assert [row["id"] for row in whole["alarms"]] == [row["id"] for row in alarms[:10]]


@pytest.mark.parametrize("encode", [as_tsv, as_json])
def test_a_damaged_file_gets_a_warning_and_the_rest_is_read(incidents, tmp_path, encode):
    def part(first, count):
        return encode([alarm(number) for number in range(first, first + count)])

    cut = gzip.compress(part(1000, 20000))[:-9000]
    before_cut = zlib.decompressobj(31).decompress(cut).count(b"\n") - 2 * (encode is as_tsv)
    junk = b"\0" * 3_000_000 + b"\n{half\ta\trow\n" + encode([alarm(9, ts=1e300)])
    files = {
        "1.log.gz": (cut, "is truncated"),
        "2.log": (part(0, 4).removesuffix(b"#close\tnow\n")[:-3], "is truncated in its last row"),
        "3.log": (part(10, 2) + junk + part(20, 2), "not whole rows of muster_alarm.log: 3"),
        "4.log.gz": (part(30, 1), "is damaged"),
        "5.log.gz": (b"", "is truncated"),
    }
    for name, (content, _) in files.items():
        (tmp_path / f"muster_alarm.{name}").write_bytes(content)
    (tmp_path / "muster_alarm.log").write_bytes(part(40, 5))

    printed = incidents(tmp_path, "--json")
    assert json.loads(printed.out)["totals"]["alarms"] == before_cut + 3 + 4 + 5
    assert len(printed.err.splitlines()) == len(files)
    for line, (name, (_, words)) in zip(printed.err.splitlines(), files.items()):
        assert f"muster_alarm.{name}" in line and words in line


def test_an_incident_counts_folded_alarms_and_those_since_its_last_row(answer, tmp_path):
    def row(id, state, alarms):
        times = dict.fromkeys(("ts", "first", "last"), START)
        return {**alarm(0), **times, "id": id, "state": state, "alarms": alarms}

    rows = [row("i-1", "open", 1), row("i-2", "closed", 900), row("i-2", "open", 1)]
    (tmp_path / "muster_incident.log").write_bytes(as_tsv(rows))
    (tmp_path / "muster_alarm.log").write_bytes(
        as_tsv([alarm(0), alarm(1), alarm(2, incident="i-2")])
    )
    listed = answer(tmp_path)["incidents"]
    assert [(each["state"], each["alarms"], each["logged"]) for each in listed] == [
        ("closed", 900, 1),
        ("unclosed", 2, 2),
    ]


def test_alarms_that_name_no_incident_go_to_the_one_that_was_open(answer, tmp_path):
    chance, alarms, rows, expected = random.Random(1), [], [], Counter()
    for source in ("198.51.100.7", "198.51.100.70", "2001:db8::", "2001:db8:0:1::"):
        for note in ("Muster::Sensitive_URL", "Muster::Port_Scan"):
            for first in range(START, START + 1000, 100):
                times = [
                    first,
                    *(first + chance.randrange(100) for _ in range(chance.randrange(9))),
                ]
                src = source + "1" * (":" in source)
                for ts in times:
                    near = source + str(chance.randrange(1, 99)) * (":" in source)
                    alarms.append(alarm(len(alarms), ts=ts, src=near, note=note, incident="-"))
                if chance.random() < 0.2:
                    expected["unlisted"] += len(times)
                    continue
                id = f"i{len(rows)}"
                expected[id] = len(times)
                span = {"ts": first, "first": first, "last": max(times), "state": "closed"}
                rows.append({"id": id, "src": src, "note": note, **span})
    chance.shuffle(alarms)
    (tmp_path / "muster_alarm.log").write_bytes(as_tsv(alarms))
    (tmp_path / "muster_incident.log").write_bytes(as_tsv(rows))
    found = Counter()
    for each in answer(tmp_path)["incidents"]:
        found[each["id"].split("-")[0]] += each["logged"]
    assert found == expected


def test_address_digits_agree_with_pythons():
    words = st.lists(st.sampled_from([0, 0, 1, 0xDB8, 0xFFFE]), min_size=8, max_size=8)
    sparse = words.map(lambda each: IPv6Address(":".join(f"{word:x}" for word in each)))
    with open_database([]) as database:

        @settings(max_examples=15)
        @given(st.lists(sparse | st.integers(0, 2**32 - 1).map(IPv4Address), min_size=10))
        def check(addresses):
            query = "select a, address_digits(a) as digits from unnest($all) each_one(a)"
            for row in database.rows(query, all=[*map(str, addresses)]):
                address = ip_address(row["a"] if ":" in row["a"] else f"::ffff:{row['a']}")
                assert row["digits"] == address.packed.hex()

        check()


def test_rows_come_out_whole_wherever_a_file_is_cut(tmp_path):
    @settings(max_examples=60)
    @given(st.lists(st.text("a#\t\u00e9\u2028")), st.integers(0, 200))
    def check(cells, size):
        content = b"#fields\tx\n" + "".join(f"x{cell}\n" for cell in cells).encode()
        path, warnings = tmp_path / "muster_alarm.log", []
        path.write_bytes(content[:size])
        whole, _, rest = content[:size].rpartition(b"\n")
        rows = b"".join(rows for _, rows in read_rows(path, warnings.append))
        assert rows == (whole + b"\n").partition(b"\n")[2]
        assert bool(warnings) == bool(rest)

    check()
