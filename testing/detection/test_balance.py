"""The manager's view of how workers share a feed, from made-up counts."""

import pytest

from support.logs import standalone
from zeek_muster.traffic.synth import Trace

PERIODS = """
module Muster::Health;

function take_period(connections: vector of count)
    {
    local samples: table[string] of Sample;

    for ( place, n in connections )
        samples[cat("worker-", place)] = Sample($node=cat("worker-", place), $period=0,
            $feed="eth0", $capturing_since=network_time(), $packets=n, $connections=n,
            $sampled=n, $separable=n);

    evaluate_feeds(samples);
    }
"""


@pytest.mark.parametrize(
    ("second", "notes"),
    [("300, 300, 340", []), ("300, 300, 0", ["Unbalanced_Workers"])],
    ids=["read late", "gets nothing"],
)
def test_a_worker_with_none_of_a_burst_at_a_periods_end(zeek, tmp_path, second, notes):
    periods = f"take_period(vector(40, 40, 0)); take_period(vector({second}));"
    script = f"{PERIODS} event zeek_init() &priority=-100 {{ {periods} }}"
    assert standalone(zeek, tmp_path, Trace(), script).notes == notes
