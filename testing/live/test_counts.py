"""Live workers, fed by tcpreplay."""

import pytest

from support.traffic import port_scans, sensitive_requests


@pytest.mark.soak
def test_eight_workers_count_exactly(lab, backend):
    live = lab(backend, workers=8)
    live.send(port_scans(100, range(1, 31)))
    live.send(sensitive_requests(2000))
    live.wait_for_alarms(2100)
    logs = live.finish()

    assert logs.notes == ["Port_Scan"] * 100 + ["Sensitive_URL"]
    assert len({notice["src"] for notice in logs.notices("Port_Scan")}) == 100
    requests = [alarm for alarm in logs.alarms if alarm["note"] == "Muster::Sensitive_URL"]
    assert len(requests) == len({alarm["uri"] for alarm in requests}) == 2000
    assert len({alarm["node"] for alarm in requests}) == 8
    assert sorted((row["alarms"], row["probes"]) for row in logs.closed) == [
        *[("1", "30")] * 100,
        ("2000", "0"),
    ]
    assert logs.ledger("delivered") == logs.ledger("raised") == len(logs.alarms) == 2100
