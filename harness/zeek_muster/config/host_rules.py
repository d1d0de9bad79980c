"""Holds a host's processes against what the probe found there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from .findings import Finding, quoted
from .installation import packet_sources
from .probe import libpcap_facts
from .sources import BUILT_IN_SOURCES, respelled
from .workers import AF_PACKET, NO_RING_VARIABLE, OTHER, PF_RING, ZC, Process, feeds, grouped

Facts = dict[str, Any]

# PF_RING's RING_FLOWSLOT_VERSION, by the first release that has it. A library opens no ring of a
# module with another, and falls back to plain capture.
_RING_VERSIONS = {(7, 2, 0): 17, (7, 8, 0): 18, (8, 2, 0): 20, (8, 6, 1): 21}
_LAST_KNOWN_RELEASE = (8, 8, 0)

_COPIES = ", so every worker would get every packet"


def question_for(members: list[Process], zeek: str) -> Facts:
    """What the probe is to find out on the host of these processes."""
    rings = {e.section.name: e.env for e in members if e.capture in (PF_RING, ZC)}
    return {
        "zeek": zeek,
        "devices": sorted({each.device for each in members if each.device}),
        "ring_sections": rings,
        "likely": {n: libpcap_facts(zeek, env, "").get("path", "") for n, env in rings.items()},
    }


def _advice(process: Process, key: str, message: str) -> Finding:
    return replace(process.section.fault(key, message), advice=True)


def _ring_version(release: list[int]) -> int | None:
    """An odd minor number is a development build, which may have either neighbour's."""
    if release[1] % 2 or tuple(release) > _LAST_KNOWN_RELEASE:
        return None
    return max((v for first, v in _RING_VERSIONS.items() if first <= tuple(release)), default=None)


def _release_faults(
    process: Process, library: list[int], module: list[int], copies: bool
) -> Iterator[Finding]:
    if not library or not module or library == module:
        return
    names = [".".join(map(str, release)) for release in (library, module)]
    both = f"the libpcap is from PF_RING {names[0]} and the module from {names[1]}"
    fix = "install both from one release, and reload the module"
    versions = {_ring_version(library), _ring_version(module)}
    if None in versions:
        yield _advice(process, "lb_method", f"{both}, which may not work together; {fix}")
    elif len(versions) > 1:
        effect = _COPIES if copies else ""
        message = f"{both}, whose rings differ{effect}; {fix}"
        yield replace(process.section.fault("lb_method", message), duplicates=copies)


def _ring_faults(feed: list[Process], facts: Facts) -> Iterator[Finding]:
    copies = len(feed) > 1 and feed[0].capture == PF_RING
    effect = _COPIES if copies else ""
    if not facts["ring_module"]:
        message = f"the pf_ring module is not loaded on {feed[0].host}{effect}; modprobe pf_ring"
        yield replace(feed[0].section.fault("lb_method", message), duplicates=copies)
    through_libpcap = [each for each in feed if each.source == "pcap"]
    if through_libpcap and facts.get("ring_is_off"):
        message = f"{NO_RING_VARIABLE} is set in the environment on {feed[0].host}{effect}"
        yield replace(feed[0].section.fault("lb_method", f"{message}; unset it"), duplicates=copies)
    for process, *_ in grouped(through_libpcap, lambda each: each.section.name):
        library = facts["libpcap"].get(process.section.name)
        if not library:
            yield _advice(
                process, "lb_method", "cannot tell which libpcap Zeek uses; set ZEEK_PREFIX"
            )
        elif not library["pf_ring"]:
            message = f"Zeek uses {library['path']}, which is not PF_RING's libpcap{effect}"
            mend = "link Zeek to PF_RING's, or name its folder in env_vars=LD_LIBRARY_PATH="
            yield replace(
                process.section.fault("lb_method", f"{message}; {mend}"), duplicates=copies
            )
        else:
            releases = library.get("release", []), facts.get("module_release", [])
            yield from _release_faults(process, *releases, copies)


def _interface_faults(feed: list[Process], facts: Facts) -> Iterator[Finding]:
    first, device = feed[0], feed[0].device
    card = facts["interfaces"].get(device)
    if card is None:
        # A number names a zbalance_ipc cluster, not a card.
        is_cluster = first.capture == ZC and device.isdigit()
        if not is_cluster and (device != "any" or first.capture == AF_PACKET):
            message = f"{first.host} has no interface {device[:60]}; pick one from: ip link"
            yield first.section.fault("interface", message)
        return
    if not card["up"]:
        yield first.section.fault("interface", f"{device} is down; run: ip link set {device} up")
    if card["offloads"]:
        mend = f"ethtool -K {device} {' off '.join(card['offloads'])} off"
        yield _advice(
            first, "interface", f"offloads merge packets before Zeek sees them; run: {mend}"
        )
    if first.capture == ZC and card["queues"] not in (0, len(feed)):
        message = f"{len(feed)} workers read the {card['queues']} queues of {device}"
        mend = f"set lb_procs={card['queues']}, or run: ethtool -L {device} combined {len(feed)}"
        yield first.section.fault("lb_procs", f"{message}, which need one each; {mend}")
    numa = {cpu["cpu"]: cpu["numa"] for cpu in facts["cpus"]}
    far = [each for each in feed if numa.get(each.cpu, card["numa"]) != card["numa"] >= 0]
    if far:
        message = (
            f"CPU {far[0].cpu} is not on NUMA node {card['numa']} with {device}; pick one there"
        )
        yield _advice(far[0], "pin_cpus", message)


def _cpu_faults(members: list[Process], facts: Facts) -> Iterator[Finding]:
    core_of = {cpu["cpu"]: cpu["core"] for cpu in facts["cpus"]}
    absent = [each for each in members if each.cpu is not None and each.cpu not in core_of]
    for process, *_ in grouped(absent, lambda each: each.section.name):
        message = f"{process.host} has no CPU {process.cpu}; use 0 to {max(core_of)}"
        yield process.section.fault("pin_cpus", message)
    workers = [each for each in members if each.capture]
    pinned = [each for each in workers if each.cpu in core_of]
    for first, *siblings in grouped(pinned, lambda each: core_of[each.cpu]):
        if siblings and siblings[0].cpu != first.cpu:
            message = f"CPUs {first.cpu} and {siblings[0].cpu} are one core; prefer whole cores"
            yield _advice(siblings[0], "pin_cpus", message)
            break
    if len(workers) > len(core_of):
        message = f"{len(workers)} workers share {len(core_of)} CPUs; use fewer, or expect drops"
        yield _advice(workers[-1], "lb_procs", message)


def source_findings(members: list[Process], zeek: Path) -> Iterator[Finding]:
    """zeekctl gives every host the manager's Zeek, so that one is asked."""
    unusual = [each for each in members if each.source and each.source not in BUILT_IN_SOURCES]
    for process, *_ in grouped(unusual, lambda each: (each.section.name, each.source)):
        sources = packet_sources(zeek, process.env)
        is_misspelt = respelled(f"{process.source}::") != f"{process.source}::"
        if sources and process.source not in sources and not is_misspelt:
            message = f"this Zeek has no packet source {quoted(process.source)}"
            fix = f"install its plugin, or use one of {', '.join(sources)}"
            yield process.section.fault("interface", f"{message}; {fix}")


def host_findings(members: list[Process], facts: Facts | None) -> Iterator[Finding]:
    if facts is None:
        message = (
            f"{members[0].host} was not examined; zeekctl deploy does that, given python3 there"
        )
        yield _advice(members[0], "host", message)
        return
    for feed in feeds(members):
        if feed[0].capture in (PF_RING, ZC):
            yield from _ring_faults(feed, facts)
        if feed[0].capture != OTHER:
            yield from _interface_faults(feed, facts)
    yield from _cpu_faults(members, facts)
