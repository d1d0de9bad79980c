"""Shared scans give one notice for each prefix or port, and crowds that are no scan give none."""

import random
import re
from ipaddress import IPv4Address

import pytest

from support import SCRIPTS, sizes
from support.scans import (
    HOSTS,
    HOUR,
    SERVERS,
    UNUSED,
    ordinary_hour,
    read,
    restarting,
    run_out,
    scattered,
    visit,
)
from support.traffic import REMOTE, remote
from zeek_muster.capture.build import SYN
from zeek_muster.traffic.synth import Trace

SETTINGS = f"""
@load {SCRIPTS}/respond
redef Muster::block_notes += {{ Muster::Address_Scan, Muster::Port_Scan }};
"""

HOSTS6 = [f"2001:db8:ffff::{number:x}" for number in range(1, 255)]


def sweep(port, hosts=HOSTS):
    return lambda dice: [(host, port) for host in dice.sample(hosts, 3)]


def in_24s(number):
    return str(IPv4Address("198.18.8.1") + number // 250 * 256 + number % 250)


IN_24, ON_PORT = r"sources in (198\.18\.\d+\.0/24) ", r"networks scanned the site on (\d+)/tcp"

# Each source's address by its number, its three targets, and what the notices name.
SHAPES = {
    "/24": (in_24s, sweep(443), IN_24),
    "/48": (lambda n: f"2001:db8:1:{n + 1:x}::1", sweep(22, HOSTS6), r"in (2001:db8::/32) "),
    "/32": (lambda n: f"2001:db8:{n + 2:x}:1::1", sweep(23, HOSTS6), r"in (2001:db8::/32) "),
    "scattered": (scattered, sweep(3389), ON_PORT),
    "three ports": (
        scattered,
        lambda dice: [(dice.choice(HOSTS), dice.choice((22, 23, 25))) for _ in range(3)],
        ON_PORT,
    ),
    "two ports together": (
        scattered,
        lambda dice: [(host, port) for host in dice.sample(HOSTS, 2) for port in (23, 2323)],
        ON_PORT,
    ),
    "anything": (
        in_24s,
        lambda dice: [(dice.choice(HOSTS), dice.randint(1, 60000)) for _ in range(3)],
        IN_24,
    ),
}


def campaign(trace, shape, size):
    """The sources come in no order, over five minutes."""
    dice, (address, targets, _) = random.Random(1), SHAPES[shape]
    for number in range(size):
        for host, port in targets(dice):
            outcome = "silent" if host not in SERVERS else "half-open" if port == 443 else "refused"
            trace.probe(HOUR + dice.uniform(0, 300), address(number), host, port, outcome)
    return {address(number) for number in range(size)}


def bystanders(trace):
    """Clients and lone scanners, some of them next door to the campaigns' sources."""
    for number, port in enumerate((443, 3389, 22)):
        at, client, mistaken = HOUR + 100, f"198.18.8.{251 + number}", f"198.18.9.{251 + number}"
        for host in range(3):
            visit(trace, at + host, client, SERVERS[host])
            trace.probe(at + host, client, UNUSED[host], port)
            trace.probe(at + host, f"203.0.113.{1 + number}", UNUSED[host], 5000 + number)
            trace.probe(at + host, f"2001:db8:fffe:{number}::1", HOSTS6[host], 5000 + number)
            trace.probe(at + host * 10, mistaken, UNUSED[0], port)


CASES = [
    pytest.param(shape, size, workers, marks=() if is_quick else pytest.mark.soak)
    for shape in SHAPES
    for size, workers in ((200, 0), (1000, 0), (1000, 4))
    for is_quick in [size == 200 and shape in ("/24", "/32", "scattered", "two ports together")]
]


@pytest.mark.parametrize(("shape", "size", "workers"), CASES)
def test_a_campaign_gives_one_notice_for_each_prefix_or_port(zeek, tmp_path, shape, size, workers):
    trace = ordinary_hour(Trace())
    sources = campaign(trace, shape, size)
    bystanders(trace)
    logs = read(zeek, tmp_path, run_out(trace, HOUR + 300), workers, SETTINGS)
    notices = logs.notices()
    named = {re.search(SHAPES[shape][2], notice["msg"])[1] for notice in notices}
    assert len(named) == len(notices) == len(logs.alarms)
    assert len(logs.incidents) == len({notice["src"] for notice in notices})
    assert {row["note"] for row in notices + logs.alarms} == {"Muster::Distributed_Scan"}
    assert {notice["src"] for notice in notices} <= sources
    counts = [int(notice["msg"].split()[0]) for notice in notices]
    assert max(counts) <= size + 3
    assert sum(int(row["probes"]) for row in logs.incidents) >= 0.95 * size
    # A cluster reads minutes of a file at once, and its notice has the sources that came first.
    if workers:
        counts = [int(row["probes"]) for row in logs.incidents]

    if shape == "three ports":
        # Each has 70% of the sources.
        assert named == {"22", "23", "25"} and min(counts) >= 0.6 * min(size, 500)
    elif shape == "two ports together":
        assert named == {"23", "2323"}
    else:
        assert len(named) == (-(-size // 250) if SHAPES[shape][0] is in_24s else 1)
        assert sum(counts) >= 0.95 * min(size, 500)
    assert not logs.rows("muster_block")


@pytest.mark.parametrize(
    ("clients", "workers"),
    [(300, 0), *(pytest.param(10_000, each, marks=pytest.mark.soak) for each in (0, 4))],
)
def test_crowds_and_forged_floods_name_nobody(zeek, tmp_path, clients, workers):
    """The first crowd comes before anything is learned."""
    dice, trace = random.Random(1), ordinary_hour(Trace())
    for number in range(clients):
        at = number * 600 / clients
        for start in (0, HOUR):
            for server in SERVERS[:3]:
                connection = trace.connection(start + at, remote(number), server, 443)
                connection.client(SYN)
        for _ in range(1 + number % 2):
            trace.probe(HOUR + 700 + at / 10, remote(50000 + number), dice.choice(HOSTS), 80)
    logs = read(zeek, tmp_path, run_out(trace, HOUR + 800), workers)
    assert not logs.alarms and not logs.incidents


@pytest.mark.soak
@pytest.mark.parametrize("workers", [0, 4])
def test_a_flood_that_reuses_its_forged_sources_names_nobody(zeek, tmp_path, workers):
    dice, trace = random.Random(1), ordinary_hour(Trace())
    for number in range(200_000):
        trace.probe(HOUR + number / 5000, remote(dice.randrange(129_000)), dice.choice(HOSTS), 80)
    logs = read(zeek, tmp_path, run_out(trace, HOUR + 40), workers)
    assert not logs.alarms and not logs.incidents


def test_a_source_that_is_reused_before_the_flood_is_recognised_is_not_named(zeek, tmp_path):
    trace = ordinary_hour(Trace())
    for host in UNUSED[:4]:
        trace.probe(HOUR, REMOTE, host, 22)
        trace.probe(HOUR + 20, remote(0), host, 80)
    # This one is undecided too when the flood is recognised, but began long before.
    for step, host in enumerate(UNUSED[:4]):
        trace.probe(HOUR - 130 + 50 * step, "203.0.113.1", host, 23)
    for number in range(6000):
        trace.probe(HOUR + 20 + number / 5000, remote(1 + number), UNUSED[0], 80)
    logs = read(zeek, tmp_path, run_out(trace, HOUR + 22), 0)
    assert sorted(incident["src"] for incident in logs.closed) == [REMOTE, "203.0.113.1"]


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_a_campaign_goes_on_after_a_restart(zeek, tmp_path, workers):
    run = restarting(zeek, tmp_path, workers)
    dice, halves = random.Random(1), []
    for start in (0, 600):
        trace = Trace()
        for number in range(start, start + 100):
            for host in dice.sample(HOSTS, 3):
                trace.probe(number, scattered(number), host, 22)
        halves.append(run(run_out(trace, start + 100)))
    (notice,) = halves[0].notices()
    assert not halves[1].notices()
    (row,) = halves[1].incidents
    assert (row["id"], row["probes"]) == (notice["incident"], "200")


@pytest.mark.soak
def test_the_switch_turns_campaigns_off(zeek, tmp_path):
    trace = Trace()
    campaign(trace, "/24", 100)
    script = "redef Muster::detect_distributed_scans = F;"
    assert not read(zeek, tmp_path, run_out(trace, HOUR + 300), 0, script).incidents
