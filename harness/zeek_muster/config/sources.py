"""The packet source that the name of an interface starts with, as in af_packet::eth0."""

from __future__ import annotations

import re

from .findings import meant

BUILT_IN_SOURCES = ("pcap", "af_packet")

# Zeek's own, and those of well-known plugins.
_SOURCES = (
    *BUILT_IN_SOURCES,
    *("udp", "pf_ring", "af_xdp", "dpdk", "netmap", "myricom", "napatech", "endace"),
)

# PF_RING's libpcap takes these with one colon.
_RING_MODULES = ("zc",)


def source_of(interface: str) -> str:
    """As Zeek splits it."""
    source, sign, _ = interface.partition("::")
    return source if sign else "pcap"


def respelled(interface: str) -> str:
    """The interface with its packet source spelled rightly. An unknown source stays as it is."""
    parts = re.fullmatch(r"([^:]+?) *(:[: ]*)(.*)", interface)
    if not parts:
        return interface
    if parts[1].lower() in _RING_MODULES:
        return f"{parts[1].lower()}:{parts[3]}"
    source = meant(parts[1], _SOURCES)
    # One colon also starts an alias, as in eth0:1, or a device of libpcap's, as in dpdk:0.
    if source is None or (parts[2] == ":" and source not in (*BUILT_IN_SOURCES, "pf_ring")):
        return interface
    return f"{source}::{parts[3]}"
