"""A worker that is behind with its packets holds nobody up for long."""

import pytest

from support import SLOWNESS, sizes
from support.live import lines_in, start_with, wait_until_equal
from support.traffic import port_scans

# The manager sets worker-2's clock, since that worker's own timers follow it.
SCRIPT = """
global set_clock: event();
event set_clock() {{ set_network_time({clock}); }}

@if ( Cluster::node == "worker-2" )
redef allow_network_time_forward = F;
event zeek_init() {{ set_network_time(current_time() - 11min); }}
@endif

@if ( Cluster::node == "manager" )
event beat()
    {{
    Cluster::publish(Cluster::node_topic("worker-2"), set_clock);
    schedule 250msec {{ beat() }};
    }}
event zeek_init() {{ schedule 250msec {{ beat() }}; }}
hook Notice::policy(n: Notice::Info)
    {{
    if ( n$note == Muster::Port_Scan )
        print fmt("delay %f", |current_time() - n$ts|);
    flush_all();
    }}
@endif
"""

CLOCKS = {"still": "network_time()", "behind": "current_time() - 10min"}

USUAL_DELAY, WAIT_FOR_A_WORKER, MARGIN = 10, 6, 3


@pytest.mark.parametrize("clock", sizes("still", "behind"))
def test_a_scan_notice_waits_only_a_few_seconds_for_it(lab, clock):
    live = lab(
        "broker",
        proxies=1,
        script=SCRIPT.format(clock=CLOCKS[clock]),
        absent=["worker-2"],
        before_start=lambda network: network.add_cable("unused", "quiet"),
    )
    start_with(live, "worker-2", "-i", "af_packet::quiet", "-e", "redef AF_Packet::fanout_id = 99;")
    live.cluster.wait_until_connected()
    live.send(port_scans(1, range(1, 31)))
    wait_until_equal(lambda: live.logs.notes, ["Port_Scan"])
    output = lines_in(live.cluster.directory / "manager" / "output.txt")
    (delay,) = (float(line.split()[1]) for line in output if line.startswith("delay "))
    assert delay < USUAL_DELAY + WAIT_FOR_A_WORKER + MARGIN * SLOWNESS
