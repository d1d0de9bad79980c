"""Overlapping freezes, partitions and kills, drawn from a seeded generator."""

import random
import time

import pytest

from support import sizes
from support.traffic import SERVER, remote, sensitive_requests

SCANNERS = 20
SECONDS_PER_FAULT = 0.6


@pytest.mark.parametrize("plan", sizes((50, 6000, 1), (150, 60_000, 2)), ids=str)
def test_random_faults(lab, need, backend, plan):
    need("nft")
    faults, requests, seed = plan
    dice = random.Random(seed)
    live = lab(backend, loggers=2, script='redef Muster::state_dir = "muster-state";')
    trace = sensitive_requests(requests, clients=50)
    for scanner in range(SCANNERS):
        for port in range(1, 31):
            at = dice.uniform(0, requests / 2000)
            trace.probe(at, remote(1000 + scanner), SERVER, port, "refused")
    sender = live.start_sending(trace, int(len(trace) / (faults * SECONDS_PER_FAULT)))

    kinds = [(live.freeze, live.thaw), (live.partition, live.heal), (live.kill, live.start)]
    mends = {}
    for _ in range(faults):
        name = dice.choice([name for name in live.cluster.nodes if name not in mends])
        fault, mends[name] = dice.choice(kinds[:2] if name.startswith("worker") else kinds)
        fault(name)
        time.sleep(dice.uniform(0, 2 * SECONDS_PER_FAULT))
        while len(mends) > dice.randint(0, 3):
            mended = dice.choice(list(mends))
            mends.pop(mended)(mended)
    for name, mend in mends.items():
        mend(name)

    assert sender.wait(120) == 0
    live.wait_for_alarms(requests + SCANNERS, 180)
    logs = live.finish()
    assert logs.ledger("folded") == logs.ledger("shed") == 0
    assert len(set(logs.ids)) == requests + SCANNERS
    assert len({(alarm["src"], alarm["uri"]) for alarm in logs.alarms}) == requests + SCANNERS
    print(f"{len(logs.ids) - len(set(logs.ids))} rows repeated")
