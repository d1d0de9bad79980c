"""Traffic for the scan tests: a site's ordinary hour, odd probes, and crowds."""

import random
import struct
import tempfile
from ipaddress import IPv4Address, ip_network
from pathlib import Path

from support.logs import Logs, clustered, standalone
from support.traffic import SERVER, with_heartbeat
from zeek_muster.capture import build
from zeek_muster.capture.anatomy import TCP
from zeek_muster.cluster.replay import Shape, replay
from zeek_muster.cluster.workload import Recipe, prepare_workload
from zeek_muster.config.networks import Site
from zeek_muster.traffic.synth import Trace, packed

HOUR = 3600
SCTP, INIT, INIT_ACK, COOKIE_ECHO = 132, 1, 2, 10

LOCAL_NETS = ("192.0.2.0/24", "2001:db8:ffff::/48", "198.19.254.0/23")
_MORE_LOCAL_NETS = "redef Site::local_nets += { [2001:db8:ffff::]/48, 198.19.254.0/23 };"

HOSTS = [f"192.0.2.{number}" for number in range(1, 255)]

# A tenth of the site's addresses, each with a web server.
SERVERS = HOSTS[9::10]
UNUSED = [host for host in HOSTS if host not in SERVERS]


def read(zeek, parent, trace, workers, script=""):
    """By a standalone Zeek, or by a cluster with two proxies."""
    if not workers:
        return standalone(zeek, parent, trace, _MORE_LOCAL_NETS + script)
    (parent / "networks.cfg").write_text("".join(f"{net}\n" for net in LOCAL_NETS))
    options = "--proxies", 2, "--networks", parent / "networks.cfg"
    return clustered(parent, trace, script, *options, workers=workers)


def restarting(zeek, parent, workers, script=""):
    """A function that reads one trace after another, each with the state that the last one left."""
    script += f'redef Muster::state_dir = "{parent}/state";'
    if not workers:
        return lambda trace: read(zeek, parent, trace, 0, script)
    (parent / "test.zeek").write_text(script)
    # The harness keeps a cluster's state in its manager's directory, whatever a script says.
    (parent / "state").mkdir(exist_ok=True)
    (parent / "cluster" / "manager").mkdir(parents=True)
    (parent / "cluster" / "manager" / "muster-state").symlink_to(parent / "state")
    scripts, site = (str(parent / "test.zeek"),), Site(tuple(map(ip_network, LOCAL_NETS)))

    def read_in_cluster(trace):
        out = Path(tempfile.mkdtemp(dir=parent))
        pcap = trace if isinstance(trace, Path) else trace.write(out / "trace.pcap")
        workload = prepare_workload(zeek, Recipe(pcap, site=site), out)
        # Unlike `zeek-muster run`, this uses the same directories for the nodes each time.
        outcome = replay(
            zeek, workload, Shape(workers, 2, "broker"), scripts, parent, out, lambda *_: None
        )
        (parent / "cluster" / "manager" / "state.json").unlink()
        logs = Logs(out)
        assert outcome.settled and not logs.complaints
        return logs

    return read_in_cluster


def scattered(number):
    """The first 500 are each in a /24 of their own."""
    return str(IPv4Address("198.18.0.1") + number % 500 * 256 + number // 500)


def visit(trace, at, client, server, port=443):
    trace.connection(at, client, server, port).open().request(b"hello").reply(b"hello").close()


def ordinary_hour(trace, start=0):
    dice = random.Random(1)
    for number in range(300):
        client = f"203.0.113.{200 + number % 50}"
        visit(trace, start + number * 12, client, dice.choice(SERVERS))
    return trace


def run_out(trace, start):
    """Lets Zeek's timers and Muster's delays pass, as further traffic would."""
    return with_heartbeat(trace, range(round(start), round(start) + 400, 5))


def segment(trace, at, source, target, ports, flags, payload=b"", refused=False):
    """One TCP packet of any kind, and the RST of a closed port."""
    ends = packed(source), packed(target)
    trace.add(at, *ends, TCP, build.tcp_segment(*ends, ports, flags, (7, 9), payload))
    if refused:
        reset = build.tcp_segment(*ends[::-1], ports[::-1], build.RST, (9, 0))
        trace.add(at + 0.0001, *ends[::-1], TCP, reset)


def sctp_chunk(trace, at, source, target, ports, chunk):
    packet = struct.pack("!HHIIBBH", *ports, 0, 0, chunk, 0, 20) + bytes(16)
    trace.add(at, packed(source), packed(target), SCTP, packet)


SLOW_SCANNERS = sorted(scattered(number) for number in range(100))


def slow_scans(hours):
    """Half are sweeps, and half port scans. Each has just the probes that its threshold takes."""
    trace = Trace()
    for number in range(100):
        hosts = random.Random(number).sample(HOSTS, 20)
        for hour in hours:
            at = hour * HOUR + number
            if number % 2:
                trace.probe(at, scattered(number), HOSTS[number], 100 * number + hour, "refused")
            elif hour >= 5:
                trace.probe(at, scattered(number), hosts[hour - 5], 1 + number)
    for hour in hours:
        # The same mistake all day, and a client whose successes offset its mistakes.
        trace.probe(hour * HOUR, "203.0.113.1", SERVER, 8443)
        trace.probe(hour * HOUR + 9, "203.0.113.2", UNUSED[hour], 443)
        trace.datagram(hour * HOUR, "203.0.113.3", HOSTS[hour], (50000, 443))
        visit(trace, hour * HOUR + 1, "203.0.113.3", HOSTS[hour])
    for port in range(125 if 0 in hours else 0):
        visit(trace, 0, "203.0.113.2", SERVERS[port % 25], 8000 + port)
    with_heartbeat(trace, (hour * HOUR + pause for hour in hours for pause in (110, 200, 300)))
    return run_out(trace, hours[-1] * HOUR + 100)
