"""Which header a proxy writes is known on every worker, once one of them has seen it."""

from support.traffic import remote
from support.web import visit
from zeek_muster.traffic.synth import Trace

PROXY, VICTIM = "203.0.113.1", "198.51.100.99"


def through_proxy(numbers, *forged):
    trace = Trace()
    for number in numbers:
        headers = [f"X-Forwarded-For: {remote(number)}", *forged]
        visit(trace, number / 100, PROXY, "/.env", headers=headers)
    return trace


def test_a_forged_header_hides_nobody_on_another_or_a_restarted_worker(lab, backend):
    live = lab(backend, script=f"redef Muster::trusted_proxies += {{ {PROXY}/32 }};")
    live.send(through_proxy([0]))
    live.wait_for_alarms(1)
    live.send(through_proxy(range(1, 41), f"Forwarded: for={VICTIM}"))
    live.wait_for_alarms(41)

    live.stop("worker-1")
    live.start("worker-1")
    live.cluster.wait_until_connected()
    live.settle()
    live.send(through_proxy(range(41, 81), f"Forwarded: for={VICTIM}"))
    live.wait_for_alarms(81)

    alarms = live.finish().alarms
    assert sorted(alarm["src"] for alarm in alarms) == sorted(map(remote, range(81)))
    assert {alarm["node"] for alarm in alarms[41:]} == {"worker-1", "worker-2"}
