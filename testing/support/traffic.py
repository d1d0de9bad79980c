"""Traffic that several tests use."""

from ipaddress import IPv4Address

from zeek_muster.traffic.day import write_day
from zeek_muster.traffic.planted import plant
from zeek_muster.traffic.synth import Trace

SERVER = "192.0.2.80"
REMOTE = "198.51.100.7"


def remote(number):
    return str(IPv4Address("198.18.0.1") + number)


def with_heartbeat(trace, seconds):
    """Zeek's clock moves only with packets."""
    for second in seconds:
        trace.datagram(second, SERVER, "224.0.0.251", (5353, 5353))
    return trace


def sensitive_requests(total, clients=1, per_connection=20):
    trace = Trace()
    for number, first in enumerate(range(0, total, per_connection)):
        targets = [b"/%d/.env" % n for n in range(first, min(total, first + per_connection))]
        trace.fetch(number * 0.01, remote(number % clients), SERVER, targets)
    return trace


def port_scans(scanners, ports):
    trace = Trace()
    for scanner in range(scanners):
        for port in ports:
            trace.probe(port * 0.001, remote(scanner), SERVER, port, "refused")
    return trace


def requests_for(targets, status=404):
    """Each target from a source of its own."""
    trace = Trace()
    for number, target in enumerate(targets):
        trace.fetch(number * 0.01, remote(number), SERVER, [target], status)
    return trace


def alarms_by_target(logs, targets):
    """The rule that each target of `requests_for` raised."""
    rules = {alarm["src"]: alarm["rule"] for alarm in logs.alarms}
    return {target: rules[remote(n)] for n, target in enumerate(targets) if remote(n) in rules}


def write_planted_day(path, scale):
    """The generated day with the four things that matter. Returns its local scanner."""
    planted, local = Trace(), "198.18.200.23"
    plant(planted, "198.18.200.80", local)
    with path.open("wb") as stream:
        write_day(stream, scale=scale, planted=planted.packets())
    return local
