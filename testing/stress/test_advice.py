"""The nodes that stress advises for a rate."""

import pytest

from zeek_muster.stress.advice import Advice

NODE_PPS = {"worker": 20_000, "proxy": 500_000, "logger": 1_000_000, "manager": 2_000_000}


@pytest.mark.parametrize(
    ("pps", "nodes", "words"),
    [
        (1000, [1, 2, 1, 1], "worker role gives out first, at 20,000 packets a second."),
        (1_000_000, [72, 3, 2, 1], "worker role gives out first, at 1,440,000 packets a second."),
        (3_000_000, [215, 9, 5, 1], "manager role gives out first, at 2,000,000"),
        (3_000_000, [215, 9, 5, 1], "among 3 clusters."),
    ],
)
def test_each_role_keeps_room_and_the_manager_stays_one(pps, nodes, words):
    advice = Advice.from_costs(pps, NODE_PPS)
    assert [need.nodes for need in advice.needs] == nodes
    assert words in advice.text
    assert ("clusters" in advice.text) == (pps > 1_400_000)
