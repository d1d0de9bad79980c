"""Alarms reach the log whatever happens to the manager and the loggers."""

import re
import time
from collections import Counter

import pytest

from support import sizes, wait_for
from support.live import ROWS_PER_WRITE
from support.traffic import SERVER, remote, sensitive_requests

RATE = 8000


def assert_each_once(logs, total):
    assert len(logs.ids) == len(set(logs.ids)) == len({a["uri"] for a in logs.alarms}) == total
    assert logs.ledger("delivered") == logs.ledger("raised") == total
    assert not logs.notices("Alarms_Lost")


def assert_all_there(logs, total):
    """A row that repeats keeps its id."""
    assert len(set(logs.ids)) == len({(a["id"], a["uri"]) for a in logs.alarms}) == total
    assert len({a["uri"] for a in logs.alarms}) == total
    assert not logs.notices("Alarms_Lost")


@pytest.mark.parametrize("total", sizes(10_000, 100_000))
def test_frozen_manager(lab, backend, total):
    live = lab(backend)
    live.freeze("manager")
    live.send(sensitive_requests(total, clients=50), RATE)
    live.wait_for_rows("http", total)
    assert not live.logs.alarms
    live.thaw("manager")
    live.wait_for_alarms(total)
    logs = live.finish()
    assert_each_once(logs, total)
    assert sum(int(row["alarms"]) for row in logs.closed) == total
    assert len(logs.notices()) == 50


@pytest.mark.parametrize("total", sizes(6000, 60_000))
@pytest.mark.parametrize(
    ("victim", "loggers"),
    [("manager", 1), ("logger", 1), pytest.param("logger", 2, marks=pytest.mark.soak)],
)
def test_killed_three_times(lab, backend, total, victim, loggers):
    live = lab(backend, loggers=loggers)
    trace = sensitive_requests(total, clients=50)
    sender = live.start_sending(trace, len(trace) // (15 if total < 10_000 else 30))
    for turn in range(3):
        name = victim if victim == "manager" else f"logger-{turn % loggers + 1}"
        live.wait_for_alarms(min(total, len(set(live.logs.ids)) + total // 20))
        live.kill(name)
        time.sleep(1)
        live.start(name)
    assert sender.wait(120) == 0
    live.wait_for_alarms(total)
    logs = live.finish()
    assert_all_there(logs, total)
    print(f"{len(logs.ids) - total} rows repeated, {logs.ledger('resent')} alarms resent")
    assert len(logs.ids) - total <= (0 if victim == "manager" else 3 * ROWS_PER_WRITE)


@pytest.mark.parametrize("loggers", [0, 1])
def test_manager_and_logger_come_late(lab, backend, loggers):
    late = ["manager", "logger-1"][: 1 + loggers]
    script = 'redef Muster::status_file = "status.json";'
    live = lab(backend, workers=1, loggers=loggers, absent=late, script=script)
    live.wait_for_capture()
    live.send(sensitive_requests(1000, clients=5))
    live.start("manager")
    if loggers:
        status = live.cluster.directory / "manager" / "status.json"
        wait_for(lambda: status.exists() and len(live.ledgers(status)) == 4)
        live.start("logger-1")
    live.wait_for_alarms(1000)
    logs = live.finish()
    assert_each_once(logs, 1000)
    assert len(logs.notices()) == 5


@pytest.mark.soak
@pytest.mark.parametrize("workers", [32, 64])
def test_many_workers(lab, backend, workers):
    live = lab(backend, workers=workers)
    live.send(sensitive_requests(100_000, clients=50), RATE)
    live.wait_for_alarms(100_000, 240)
    logs = live.finish()
    assert_each_once(logs, 100_000)
    assert len({alarm["node"] for alarm in logs.alarms}) == workers


def test_a_steady_trickle_costs_the_manager_few_events(lab, need):
    """Events, more than alarms, set how many workers a manager can serve."""
    need("curl")
    script = """
        @if ( Cluster::node == "manager" )
        redef Telemetry::metrics_port = 9991/tcp;
        redef Cluster::Telemetry::core_metrics += { Cluster::Telemetry::VERBOSE };
        @endif
    """
    live = lab("broker", workers=4, script=script)

    def events_sent():
        """By the manager, to each single node."""
        text = live.network.run("curl", "-s", "--noproxy", "*", "http://127.0.0.1:9991/metrics")
        sent = Counter()
        for node, total in re.findall(r'verbose_outgoing.*topic=".*?/node/([\w-]+).* (\d+)', text):
            sent[node] += int(total)
        return sent

    trace = sensitive_requests(1000, clients=50, per_connection=1)
    started, before = time.monotonic(), events_sent()
    live.send(trace, len(trace) // 6)
    sent, seconds = events_sent() - before, time.monotonic() - started
    assert_each_once(live.finish(), 1000)
    # Each worker sends four batches a second. The logger is due an event a tick, and a poll.
    assert 0 < sent["logger-1"] / seconds < 7
    assert 0 < sum(sent[f"worker-{n}"] for n in range(1, 5)) / seconds < 4 * 3


def test_a_full_backlog_folds_and_then_sheds(lab, backend):
    script = "redef Muster::max_backlog = 500; redef Muster::max_folds = 3;"
    live = lab(backend, workers=1, script=script)
    live.freeze("manager")
    live.send(sensitive_requests(2000, clients=5))
    live.wait_for_rows("http", 2000)
    live.thaw("manager")
    logs = live.finish()
    assert (len(logs.ids), logs.ledger("folded"), logs.ledger("shed")) == (500, 900, 600)
    assert sum(int(row["alarms"]) for row in logs.closed) == 1400
    assert sum(int(notice["n"]) for notice in logs.notices("Alarms_Lost")) == 600


def test_folded_alarms_keep_their_rules(lab, backend):
    live = lab(backend, workers=1, script="redef Muster::max_backlog = 10;")
    live.freeze("manager")
    trace = sensitive_requests(20)
    trace.fetch(1, remote(0), SERVER, [b"/.aws/credentials"])
    live.send(trace)
    live.wait_for_rows("http", 21)
    live.thaw("manager")
    logs = live.finish()
    assert logs.ledger("folded") == 11
    assert [row["rules"] for row in logs.closed] == ["env-file,cloud-credentials"]


def test_a_worker_that_dies_with_alarms_pending_is_reported(lab, backend):
    """With the logger frozen the manager fills up, and the rest stays on the worker."""
    script = """
        @if ( Cluster::node == "manager" )
        redef Muster::max_backlog = 1000;
        redef Muster::status_file = "status.json";
        @endif
    """
    live = lab(backend, script=script)
    live.freeze("logger-1")
    live.send(sensitive_requests(6000), 6000)
    status = live.cluster.directory / "manager" / "status.json"
    wait_for(lambda: sum(node["pending"] for node in live.ledgers(status)) == 6000)
    live.kill("worker-1")
    live.thaw("logger-1")
    live.start("worker-1")
    (notice,) = wait_for(lambda: live.logs.notices("Alarms_Lost"))
    logs = live.finish()
    assert notice["sub"] == "worker-1"
    assert 0 < int(notice["n"]) == 6000 - len(logs.ids)


def test_a_worker_that_dies_with_nothing_pending_pages_nobody(lab):
    live = lab("broker")
    live.send(sensitive_requests(200))
    live.wait_for_alarms(200)
    live.settle()
    live.kill("worker-1")
    live.start("worker-1")
    assert_each_once(live.finish(), 200)


def test_the_ledger_is_exported_as_metrics(lab, need):
    need("curl")
    script = """
        @if ( Cluster::node == "worker-1" )
        redef Telemetry::metrics_port = 9991/tcp;
        @endif
    """
    live = lab("broker", workers=1, script=script)
    live.send(sensitive_requests(40))
    live.wait_for_alarms(40)
    live.settle()
    text = live.network.run("curl", "-s", "--noproxy", "*", "http://127.0.0.1:9991/metrics")
    lines = [line for line in text.splitlines() if line.startswith("zeek_muster_alarms")]
    assert [line.split()[-1] for line in lines if "raised" in line or "delivered" in line] == [
        "40"
    ] * 2
    assert [line.split()[-1] for line in lines if "pending" in line] == ["0"]
