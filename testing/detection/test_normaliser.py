"""The URL normaliser, on targets made of the pieces that give it most to do."""

import json
import posixpath
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.logs import standalone
from support.traffic import alarms_by_target, requests_for

PIECES = [
    *(b"/", b"//", b"\\", b".", b"..", b"../", b"/./", b";", b"?", b"&", b"=", b"#", b"+", b"a"),
    *(b"%", b"%25", b"%2e", b"%2f", b"%00", b"%0a", b"%u2215", b"%c0%ae", b"\xc0\xaf", b"\xff"),
    *(b"etc/", b"x.js", b"../etc/a.js%00&", b"http://"),
]
RUNS = st.tuples(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6), st.integers(0, 4))
HOSTILE = st.lists(RUNS, min_size=1, max_size=4).map(
    lambda runs: b"".join(b"".join(unit) * 8**power for unit, power in runs)[:32768]
)
PLAIN = st.lists(st.sampled_from(["a", "b.c", ".d", "", ".", ".."]), max_size=40).map(
    lambda segments: "/" + "/".join([*segments, "end"])
)

READER = """
event zeek_init()
    {
    for ( _, target in vector(TARGETS) )
        print to_json(Muster::URLs::read_target(hexstr_to_bytestring(target)));
    }
"""


def examples(strategy, number):
    """All at once, since starting Zeek takes longer than reading them."""
    found = []
    settings(max_examples=number)(given(strategy)(lambda example: found.append(example)))()
    return found


def readings_of(zeek, tmp_path, targets):
    script = READER.replace("TARGETS", ", ".join(f'"{target.hex()}"' for target in targets))
    lines = standalone(zeek, tmp_path, requests_for([b"/"]), script).output.split("\n")[:-1]
    assert len(lines) == len(targets)
    # Each escaped byte becomes one character.
    return [json.loads(re.sub(r"\\+(x..|u00..)", "_", line)) for line in lines]


def test_readings_are_few_and_linear_in_size(zeek, tmp_path):
    targets = examples(HOSTILE, 300)
    for target, readings in zip(targets, readings_of(zeek, tmp_path, targets)):
        texts = [text for part in ("path", "query", "traversal") for text in readings[part]]
        assert len(texts) <= 400, target[:200]
        assert sum(map(len, texts)) <= 9 * len(target) + 10, target[:200]
        for path in readings["path"]:
            assert path.startswith("/")
            assert not re.search(r"//|/\.\.?/", path), target[:200]


def test_a_plain_path_resolves_as_a_file_system_would(zeek, tmp_path):
    paths = examples(PLAIN, 300)
    for path, readings in zip(paths, readings_of(zeek, tmp_path, [p.encode() for p in paths])):
        assert readings["path"] == [posixpath.normpath("/" + path.lstrip("/"))]
        assert readings["anomaly"] == []


TOO_COMPLEX = {
    "traversals": b"/x?" + b"".join(b"../a/%d.js%%00&" % n for n in range(1500)),
    "segments": b"/./" + b"a/" * 10000,
    "needles": b"/a/../" + b"/etc/x.phpx/config/x/.htx/.gitx/.envx/.s3cfgx/x.sqlx" * 600,
}


@pytest.mark.parametrize("shape", TOO_COMPLEX)
def test_a_target_that_is_not_read_whole_alarms(zeek, tmp_path, shape):
    (alarm,) = standalone(zeek, tmp_path, requests_for([TOO_COMPLEX[shape]])).alarms
    assert (alarm["rule"], alarm["severity"]) == ("over-complex", "low")


def test_long_targets_are_judged_by_their_content(zeek, tmp_path):
    harmless = [
        b"/x?" + b"../etc/a.js%00&" * 2133,
        b"/sso?SAMLRequest=" + b"fZJb%2B4Iw%2FEIX" * 2000,
        b"/search?q=" + b"wait...+%D0%B0%D0%B1&" * 1500,
        b"/login?next=" + b"%25252Fa%25253Db" * 2000,
        b"/combo?" + b"".join(b"../js/%d.js&" % n for n in range(60)),
    ]
    padded = {
        b"/a/b/../.." * 3000 + b"/etc/x/../passwd": "unix-accounts",
        b"/x?" + b"../etc/a.js%00&" * 2000 + b"f=../etc/passwd": "unix-accounts",
        b"/" + b"a" * 32000 + b"/.env": "env-file",
    }
    targets = [*harmless, *padded]
    assert alarms_by_target(standalone(zeek, tmp_path, requests_for(targets)), targets) == padded
