"""Captures that are set up wrongly give one notice that names the cause, and sound ones none."""

import time

import pytest

from support import wait_for
from support.traffic import SERVER, remote
from zeek_muster.capture.anatomy import GRE
from zeek_muster.capture.build import ip_frame
from zeek_muster.traffic.synth import Trace, packed

PERIOD = 15

TRUSTING = "redef Muster::trusted_tunnels += { 0.0.0.0/0 };"


def browsing(connections=300):
    trace = Trace()
    for number in range(connections):
        trace.fetch(number * 0.01, remote(number), SERVER, [b"/index.html"], 200)
    return trace


def changed(trace, change):
    other = Trace()
    other.extend(filter(None, map(change, trace.packets())))
    return other


def client_side(packet):
    return packet if packet.data[30:34] == packed(SERVER) else None


def in_erspan(packet):
    ends = packed("203.0.113.1"), packed("203.0.113.2")
    return packet._replace(data=ip_frame(*ends, GRE, b"\0\0\x88\xbe" + packet.data))


def one_heavy_pair():
    trace = browsing(100)
    for number in range(600):
        trace.fetch(number * 0.001, remote(0), SERVER, [b"/"], 200)
    trace.connection(0, remote(1), SERVER, 443).open().reply(bytes(4_000_000)).close()
    return trace


@pytest.mark.parametrize(
    ("script", "traffic", "note", "cause"),
    [
        ("redef AF_Packet::enable_fanout = F;", browsing, "Duplicate_Traffic", "fanout"),
        ("", lambda: changed(browsing(), client_side), "One_Sided_Traffic", "tap or mirror"),
        (TRUSTING, lambda: changed(browsing(100), in_erspan), "Unbalanced_Workers", "tunnel"),
    ],
    ids=["duplicate", "one-sided", "tunnel"],
)
def test_a_fault_gives_its_notice_alone(lab, script, traffic, note, cause):
    live = lab("zeromq", workers=3, proxies=1, script=script)
    live.send(traffic())
    wait_for(lambda: live.logs.notes, 60)
    live.send(traffic())
    logs = live.finish()
    assert logs.notes == [note]
    assert cause in logs.notices()[0]["msg"]


def test_directions_on_different_workers_are_named_and_accuse_nobody(lab):
    script = """
        redef AF_Packet::enable_fanout = F;
        redef restrict_filters += {
            ["half"] = Cluster::node == "worker-1" ? "dst port 443" : "src port 443" };
    """
    trace = Trace()
    for number in range(50):
        trace.connection(0, remote(0), f"192.0.2.{1 + number}", 443).open().reply(b"x").close()
    live = lab("broker", proxies=1, script=script)
    live.send(trace)
    wait_for(lambda: live.logs.notes, 60)
    logs = live.finish()
    assert logs.notes == ["One_Sided_Traffic"]
    assert "different workers" in logs.notices()[0]["msg"]


def test_a_sound_cluster_is_silent(lab):
    live = lab("broker", workers=3, proxies=1)
    live.send(browsing())
    live.send(one_heavy_pair())
    # Nothing marks the end of a silent period.
    time.sleep(PERIOD + 3)
    assert live.finish().notes == []
