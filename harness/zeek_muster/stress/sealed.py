"""A fresh cluster for one trial, in network namespaces with no uplink."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..capture.packet import write_pcap
from ..capture.reader import read_frames
from ..cluster.layout import Node, standard_nodes
from ..cluster.local import LocalCluster
from ..cluster.replay import Shape, write_traces
from ..cluster.state import Round
from ..cluster.workload import Workload
from ..cluster.zeek import Zeek
from ..config import probe
from ..config.workers import (
    AF_PACKET,
    ANY_SENDER,
    CLUSTER_VARIABLE,
    DEFAULT_CLUSTER_ID,
    PF_RING,
    SENDERS_VARIABLE,
    SHARE_VARIABLE,
)
from ..config.zeek_conf import hash_variable
from ..traffic.balance import balance, usual_macs
from ..traffic.mirror import mirror
from .tail import AlarmTail
from .wiring import FEED, TAP, Wiring, one_host, sensor_hosts

# A block that times out is spent, so small blocks let a starved worker lag for longer.
CAPTURE_SETTINGS = """
redef AF_Packet::buffer_size = {ring} * 1024 * 1024;
redef AF_Packet::block_size = 32 * 1024;
redef AF_Packet::block_timeout = 50msec;
redef Pcap::bufsize = {ring};
"""

# PF_RING's module alone sets the size of its rings: so many slots for a standard MTU.
_PF_RING_SLOTS = Path("/sys/module/pf_ring/parameters/min_num_slots")
_PF_RING_SLOT_BYTES = 1656


def usual_capture(zeek: Zeek) -> str:
    has_library = probe.libpcap_facts(str(zeek.binary), {}, "").get("pf_ring")
    return PF_RING if has_library and probe.has_ring_module() else AF_PACKET


@dataclass(frozen=True)
class Setup:
    shape: Shape
    scripts: tuple[str, ...]
    capture: str
    ring_mib: int
    # "direct", "span", "rspan" or "erspan".
    feed: str = "direct"
    sensor_hosts: bool = False

    @property
    def ring_bytes(self) -> int:
        if self.capture == PF_RING and _PF_RING_SLOTS.exists():
            return int(_PF_RING_SLOTS.read_text()) * _PF_RING_SLOT_BYTES
        return self.ring_mib << 20

    def capturing(self, node: Node, number: int) -> Node:
        trust = {SENDERS_VARIABLE: ANY_SENDER} if self.feed == "erspan" else {}
        if trust and not self.sensor_hosts:
            share = {SHARE_VARIABLE: f"{number}/{self.shape.workers}"}
            return replace(node, arguments=("-i", TAP), env={**share, **trust})
        if self.capture == PF_RING:
            cluster = {CLUSTER_VARIABLE: str(DEFAULT_CLUSTER_ID), hash_variable("2-tuple"): "1"}
            return replace(node, arguments=("-i", TAP), env={**cluster, **trust})
        return replace(node, arguments=("-i", f"af_packet::{TAP}"), env=trust)

    def write_feed(self, workload: Workload, pcap: Path) -> int:
        """What the sender is to send. Returns its packets."""
        write_traces(workload, [pcap], lambda *_: None)
        kind = {"rspan": "rspan", "erspan": "erspan2"}.get(self.feed)
        if not kind and not self.sensor_hosts:
            return workload.amplifier.packets
        plain = pcap.rename(pcap.with_suffix(".plain"))
        frames = read_frames(plain)
        frames = mirror(frames, kind, 999, None, Counter()) if kind else frames
        with pcap.open("wb") as stream:
            if self.sensor_hosts:
                macs = usual_macs(self.shape.workers)
                packets = sum(s.packets for s in balance(frames, "pair", [stream], macs, Counter()))
            else:
                packets = write_pcap(stream, frames)
        plain.unlink()
        return packets


class SealedRig:
    interface = FEED
    is_watched = True

    def __init__(self, wiring: Wiring, cluster: LocalCluster, tail: AlarmTail) -> None:
        self.count = tail.count
        self.prefix = wiring.home.prefix
        self.received = wiring.received
        self._cluster = cluster

    def rounds(self) -> Iterator[Round]:
        return self._cluster.rounds()


def sealed_rig(
    stack: ExitStack, zeek: Zeek, setup: Setup, workload: Workload, scratch: Path
) -> SealedRig:
    home = Path(stack.enter_context(TemporaryDirectory(dir=scratch)))
    plain = standard_nodes(setup.shape.workers, setup.shape.proxies)
    others, workers = plain[: -setup.shape.workers], plain[-setup.shape.workers :]
    nodes = [*others, *(setup.capturing(node, n) for n, node in enumerate(workers, 1))]
    if setup.sensor_hosts:
        wiring = sensor_hosts(stack, home, nodes)
    else:
        wiring = one_host(stack, home, nodes, span=setup.feed == "span")
    (home / "capture.zeek").write_text(CAPTURE_SETTINGS.format(ring=setup.ring_mib))
    scripts = (str(home / "capture.zeek"), *setup.scripts)
    cluster = stack.enter_context(
        LocalCluster(zeek, home, wiring.nodes, setup.shape.backend, workload.site, scripts)
    )
    cluster.start()
    cluster.wait_until_connected()
    return SealedRig(wiring, cluster, AlarmTail(stack, home))
