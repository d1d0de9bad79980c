"""The ratchet: no figure may pass the one in benchmarks/budget.json. These only count."""

import pytest

from benchmarks import cost, mixes, size
from benchmarks.measure import BUDGET
from support import SCRIPTS


@pytest.mark.parametrize("mix", mixes.MIXES)
def test_the_statements_that_run_for_a_connection(zeek, request, tmp_path, mix):
    if mix in ("tls", "http", "border"):
        request.getfixturevalue("shared")
    (ran,) = cost.measure(tmp_path, mix, [[SCRIPTS]], pinned=False)
    assert 1 < ran.per_connection(mix) <= BUDGET["statements"][mix], ran.statements.most_common(20)


@pytest.mark.parametrize("part", BUDGET["size"])
def test_the_statements_as_written(part):
    assert size.totals()[part] <= BUDGET["size"][part]


def test_only_code_counts_as_a_statement():
    script = 'const a = 1;\nevent e()\n\t{\n\t# if (;\n\tif ( /;/ in ";" )\n\t\tf(4 / 2);\n\t}\n'
    assert size.script_statements(script) == 2
