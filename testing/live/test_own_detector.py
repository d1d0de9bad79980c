"""A stranger's script gets the delivery and the incidents that the built-in detectors get."""

import os
import re
from collections import Counter

import pytest

from support import sizes, wait_for
from support.traffic import remote

RAISERS = ("worker-1", "worker-2", "proxy-1", "manager")
SOURCES = 5

# Bytes that an encoding on the way could change, or take for its own escapes.
TEXTS = [bytes(range(256)), rb"\x41", rb"\\x41 \u0041 \n \"", "é€".encode(), b"\xc3", b"\0", b""]
LITERALS = ", ".join('"' + "".join(f"\\x{byte:02x}" for byte in text) + '"' for text in TEXTS)

# The test sets how many alarms each node is to raise by the size of a file.
DETECTOR = f"""\
module Stranger;
export {{ redef enum Notice::Type += {{ Even, Odd }}; }}
const texts = vector({LITERALS});
global n = 0;

event Stranger::work()
    {{
    local stop = min_count(n + 500, double_to_count(file_size("../../quota")));
    while ( n < stop )
        {{
        Muster::raise(Muster::Alarm($note=n % 2 == 0 ? Even : Odd,
            $src=count_to_v4_addr(0xc6120001 + n % {SOURCES}),
            $msg=string_cat(Cluster::node, " ", cat(n), " ", texts[n % |texts|])));
        ++n;
        }}
    mkdir(cat("raised-", n));
    if ( ! zeek_is_terminating() )
        schedule 100msec {{ Stranger::work() }};
    }}

event zeek_init()
    {{
    if ( Cluster::local_node_type() != Cluster::LOGGER )
        schedule 100msec {{ Stranger::work() }};
    }}
"""


def unescaped(cell):
    def byte(match):
        return bytes.fromhex(match[1].decode()) if match[1] else b"\\"

    return re.sub(rb"\\x([0-9a-f]{2})|\\\\", byte, cell.encode())


def expected_rows(each):
    for node in RAISERS:
        for n in range(each):
            message = f"{node} {n} ".encode() + TEXTS[n % len(TEXTS)]
            yield node, f"Stranger::{'Odd' if n % 2 else 'Even'}", remote(n % SOURCES), message


@pytest.mark.parametrize("total", sizes(4000, 100_000))
def test_alarms_from_every_role_outlast_a_frozen_manager(lab, backend, tmp_path, total):
    assert len(DETECTOR.splitlines()) < 30
    each, quota = total // len(RAISERS), tmp_path / "quota"
    quota.touch()
    live = lab(backend, proxies=1, script=DETECTOR)
    os.truncate(quota, each // 2)
    live.wait_for_alarms(1)
    live.freeze("manager")
    os.truncate(quota, each)
    for name in RAISERS[:-1]:
        wait_for((live.cluster.directory / name / f"raised-{each}").exists)
    assert len(live.logs.ids) <= total // 2
    live.thaw("manager")
    live.wait_for_alarms(total, 180)
    logs = live.finish()

    rows = Counter((a["node"], a["note"], a["src"], unescaped(a["msg"])) for a in logs.alarms)
    expected = Counter(expected_rows(each))
    assert (list(expected - rows)[:3], list(rows - expected)[:3]) == ([], [])
    assert len(set(logs.ids)) == logs.ledger("raised") == logs.ledger("delivered") == total

    kinds = Counter((note, source) for _, note, source, _ in expected)
    closed = sorted(((row["note"], row["src"]), int(row["alarms"])) for row in logs.closed)
    assert closed == sorted(kinds.items())
    assert sorted((row["note"], row["src"]) for row in logs.rows("notice")) == sorted(kinds)
