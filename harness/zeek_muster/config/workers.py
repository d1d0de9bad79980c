"""The processes that node.cfg stands for, and how zeekctl's plugins make each one capture."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from .node_rules import CAPTURING_TYPES, pinned_cpus, processes
from .sections import Section
from .settings import HASH_TYPES, Settings, parse_env_vars
from .sources import source_of

PF_RING, ZC, AF_PACKET, ERSPAN, PLAIN, OTHER = (
    "pf_ring",
    "zc",
    "af_packet",
    "erspan",
    "pcap",
    "other",
)

CLUSTER_VARIABLE = "PCAP_PF_RING_CLUSTER_ID"
NO_RING_VARIABLE = "PCAP_NO_PF_RING"
SHARE_VARIABLE = "MUSTER_ERSPAN_SHARE"
SENDERS_VARIABLE, ANY_SENDER = "MUSTER_TRUSTED_TUNNELS", "0.0.0.0/0"
DEFAULT_CLUSTER_ID = 21
DEFAULT_FANOUT_ID = 23


@dataclass(frozen=True)
class Process:
    section: Section
    # An address, or a name that was not looked up.
    host: str
    cpu: int | None
    env: dict[str, str]
    # The rest is empty for a node that does not capture.
    device: str = ""
    capture: str = ""
    # Its cluster id, fanout id, ZC queue or ERSPAN share.
    slot: str = ""
    # Zeek's packet source, such as pcap.
    source: str = ""


def pf_ring_is_on(settings: Settings) -> bool:
    """zeekctl's plugin turns itself off otherwise, and the deploy goes on."""
    known_hash = settings.get("PFRINGClusterType", "4-tuple") in HASH_TYPES
    return known_hash and settings.number("PFRINGClusterID", DEFAULT_CLUSTER_ID) != 0


class _Expander:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ring_interfaces: dict[str, list[str]] = {}
        self._queue = 0

    def interface(self, section: Section, index: int) -> str:
        method, name = section.get("lb_method"), section.get("interface")
        if method == "interfaces":
            names = section.get("lb_interfaces").split(",")
            return names[index].strip() if index < len(names) else ""
        if method == "custom":
            before, after = (f"lb_custom.Interface{end}" for end in ("Prefix", "Suffix"))
            return self._settings.get(before) + name + self._settings.get(after)
        return f"af_packet::{name.removeprefix('af_packet::')}" if method == AF_PACKET else name

    def _ring_slot(self, host: str, interface: str) -> str:
        """Cluster ids count a host's interfaces. Queues restart only at a new interface."""
        interfaces = self._ring_interfaces.setdefault(host, [])
        self._queue += 1
        if interface not in interfaces:
            interfaces.append(interface)
            self._queue = self._settings.number("PFRINGFirstAppInstance", 0)
        first_id = self._settings.number("PFRINGClusterID", DEFAULT_CLUSTER_ID)
        return str(self._queue if "zc:" in interface else first_id + interfaces.index(interface))

    def capture(self, section: Section, index: int, env: dict[str, str]) -> tuple[str, str, str]:
        """The device, the kind of capture and the slot."""
        method, interface = section.get("lb_method"), self.interface(section, index)
        # ntop's plugin takes its cluster id from the same variable as its libpcap.
        device, slot = interface.removeprefix("pcap::").removeprefix("pf_ring::"), ""
        if method == PF_RING and pf_ring_is_on(self._settings):
            slot = self._ring_slot(section.get("host"), interface)
        if device.startswith("zc:"):
            device, _, queue = device.partition("zc:")[2].partition("@")
            return device, ZC, slot or queue
        if device.startswith("af_packet::"):
            # zeekctl applies the af_packet_ keys to balanced sections alone.
            tuned = section if section.get("lb_procs") else Section("", section.place)
            slot = tuned.get("af_packet_fanout_id") or str(DEFAULT_FANOUT_ID)
            is_off = tuned.get("af_packet_enable_fanout") == "F"
            return device.removeprefix("af_packet::"), AF_PACKET, "" if is_off else slot
        if ":" in device or method == "myricom" or (slot and device.startswith("dna")):
            return device, OTHER, ""
        if slot or CLUSTER_VARIABLE in env:
            return device, PF_RING, env.get(CLUSTER_VARIABLE, slot)
        if SHARE_VARIABLE in env:
            return device, ERSPAN, env[SHARE_VARIABLE]
        return device, PLAIN, ""


def expand(
    sections: list[Section], settings: Settings, locate: Callable[[str], str]
) -> list[Process]:
    expander, found = _Expander(settings), []
    for section in sections:
        env, cpus = dict(settings.env_vars), pinned_cpus(section)
        with suppress(ValueError):
            env.update(parse_env_vars(section.get("env_vars")))
        host = locate(section.get("host")) or section.get("host")
        for index in range(processes(section)):
            cpu = cpus[index] if index < len(cpus) else None
            captures = section.get("type") in CAPTURING_TYPES
            capture = expander.capture(section, index, env) if captures else ("", "", "")
            source = source_of(expander.interface(section, index)) if captures else ""
            found.append(Process(section, host, cpu, env, *capture, source))
    return found


def grouped(members: list[Process], key: Callable[[Process], object]) -> list[list[Process]]:
    groups: dict[object, list[Process]] = {}
    for process in members:
        groups.setdefault(key(process), []).append(process)
    return list(groups.values())


def feeds(members: list[Process]) -> list[list[Process]]:
    """The processes on each interface of each host."""
    return grouped([each for each in members if each.device], lambda each: (each.host, each.device))
