"""An incident's counts and notices stay right when it is large, or one of very many."""

import re

import pytest

from support import TRACES, muster
from support.logs import standalone
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from zeek_muster.traffic.synth import Trace

# More than fit in 192 MiB with a 64 KiB sketch each.
MANY = 3200

OBSERVING = """
module Test;
export { redef enum Notice::Type += { Sweep }; }

function address(number: count): addr { return count_to_v4_addr(0xc6120001 + number); }

function hosts_from(first: count, number: count): set[addr]
    {
    local hosts: set[addr];
    while ( |hosts| < number )
        add hosts[address(first + |hosts|)];
    return hosts;
    }

function sweep(src: addr, hosts: set[addr])
    {
    Muster::observe(Muster::Activity($note=Sweep, $src=src, $probes=|hosts|, $hosts=hosts,
        $ports=set(22/tcp)));
    }
"""


@pytest.fixture
def seeded(tmp_path, monkeypatch):
    """An estimate's error depends on Zeek's hash seeds."""
    (tmp_path / "seeds").write_text("".join(f"{seed}\n" for seed in range(1, 22)))
    monkeypatch.setenv("ZEEK_SEED_FILE", str(tmp_path / "seeds"))


def test_distinct_counts_stay_within_four_percent(zeek, tmp_path, seeded):
    """Across the point, at about 165,000, where Zeek's estimator changes its method."""
    script = """
        redef Muster::incident_update_interval = 1sec;
        event Test::step(n: count)
            {
            sweep(198.51.100.7, hosts_from(n * 5000, 5000));
            if ( n < 59 )
                schedule 20sec { Test::step(n + 1) };
            }
        event network_time_init()
            {
            Muster::raise(Muster::Alarm($note=Sweep, $src=198.51.100.7));
            schedule 1sec { Test::step(0) };
            }
    """
    logs = standalone(zeek, tmp_path, with_heartbeat(Trace(), range(1300)), OBSERVING + script)
    estimates = {int(row["probes"]): int(row["hosts"]) for row in logs.rows("muster_incident")}
    assert set(estimates) >= set(range(5000, 300_001, 5000))
    assert estimates == {true: pytest.approx(true, rel=0.04) for true in estimates}


@pytest.mark.soak
def test_a_scan_after_thousands_of_large_incidents_is_still_counted(zeek, tmp_path, seeded):
    script = f"""
        event network_time_init()
            {{
            local hosts = hosts_from(10000, 600);
            for ( src in hosts_from(0, {MANY}) )
                {{
                Muster::raise(Muster::Alarm($note=Sweep, $src=src));
                sweep(src, copy(hosts));
                }}
            }}
    """
    trace = with_heartbeat(Trace(), range(200))
    for number in range(30):
        trace.probe(60, REMOTE, f"192.0.2.{1 + number % 10}", 1 + number, "refused")
    for number in range(2000):
        trace.probe(100 + number * 0.01, REMOTE, remote(number), 1 + number % 1000)
    logs = standalone(zeek, tmp_path, trace, OBSERVING + script)
    (notice,) = logs.notices()
    assert notice["msg"].startswith(f"{REMOTE} scanned 10 hosts (10 local) on 30 ports")
    (row,) = (row for row in logs.closed if row["src"] == REMOTE)
    assert (int(row["hosts"]), int(row["ports"])) == pytest.approx((2010, 1000), rel=0.1)
    others = [int(row["hosts"]) for row in logs.closed if row["src"] != REMOTE]
    assert others == pytest.approx([600] * MANY, rel=0.1)


@pytest.mark.soak
def test_thousands_of_large_scans_are_all_described(zeek, tmp_path, seeded):
    seed, pcap = Trace(), tmp_path / "scans.pcap"
    for port in range(520):
        seed.probe(port * 0.001, REMOTE, SERVER, 1 + port)
    options = ["--factor", MANY, "--concatenate", "--networks", TRACES / "networks.cfg"]
    done = muster("amplify", seed.write(tmp_path / "seed.pcap"), *options, "-o", pcap)
    assert done.returncode == 0, done.stderr
    script = """
        redef Muster::incident_idle_timeout = 1day;
        event zeek_init() { Log::disable_stream(Conn::LOG); }
    """
    logs = standalone(zeek, tmp_path, pcap, script)
    told = [int(re.search(r"on (\d+) port", notice["msg"])[1]) for notice in logs.notices()]
    assert told == pytest.approx([520] * MANY, rel=0.1)
    assert [int(row["ports"]) for row in logs.closed] == pytest.approx([520] * MANY, rel=0.1)


def test_a_scan_that_was_evicted_and_goes_on_gives_its_next_notice(zeek, tmp_path):
    script = "redef Muster::max_incidents = 1; redef Muster::incident_renotice_interval = 10min;"
    trace = Trace()
    for port in range(30):
        trace.probe(0, REMOTE, SERVER, 1 + port, "refused")
    trace.fetch(60, remote(0), SERVER, [b"/.env"])
    for step in range(1, 90):
        trace.probe(step * 10, REMOTE, SERVER, 100 + step, "refused")
    logs = standalone(zeek, tmp_path, trace, script)
    assert [row["reason"] for row in logs.closed if row["src"] == REMOTE] == ["evicted", "shutdown"]
    due = [n for n in logs.notices("Port_Scan") if float(n["ts"]) >= 1.7e9 + 600]
    assert len(due) == 1
    assert re.match(rf"{REMOTE} scanned {SERVER} on \d\d+ ports", due[0]["msg"])
