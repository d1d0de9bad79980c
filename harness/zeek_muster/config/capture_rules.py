"""Set-ups that zeekctl deploys, but in which workers get every packet, or none."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .findings import Finding, quoted
from .settings import Settings, whole_number
from .workers import (
    AF_PACKET,
    CLUSTER_VARIABLE,
    ERSPAN,
    NO_RING_VARIABLE,
    OTHER,
    PF_RING,
    SENDERS_VARIABLE,
    SHARE_VARIABLE,
    ZC,
    Process,
    feeds,
    grouped,
    pf_ring_is_on,
)

MAX_RING_WORKERS = 64

_EVERY_PACKET = "so every worker gets every packet"


def duplicating(process: Process, key: str, message: str) -> Finding:
    return replace(process.section.fault(key, message), duplicates=True)


def _ring_faults(feed: list[Process], settings: Settings) -> Iterator[Finding]:
    first, last = feed[0], feed[-1]
    if not 1 <= (whole_number(first.slot) or 0) <= 254:
        message = f"PF_RING ignores cluster id {first.slot[:20]}, {_EVERY_PACKET}; use 1 to 254"
        finding = replace(duplicating(first, "env_vars", message), duplicates=len(feed) > 1)
        if CLUSTER_VARIABLE not in first.env and "PFRINGClusterID" in settings.entries:
            finding = replace(finding, place=settings.entries["PFRINGClusterID"].place)
        yield finding
    if len(feed) > MAX_RING_WORKERS:
        message = f"{len(feed)} workers share {last.device}, and a PF_RING cluster holds 64"
        yield duplicating(last, "lb_procs", f"{message}; each other one gets every packet. Use 64")
    hashes = [name for name in first.env if name.startswith("PCAP_PF_RING_USE_CLUSTER_")]
    if hashes and first.section.get("lb_method") == PF_RING:
        message = f"{hashes[0]} competes with zeekctl's own; set PFRINGClusterType instead"
        yield replace(first.section.fault("env_vars", message), advice=True)


def _switched_off_ring_faults(feed: list[Process], settings: Settings) -> Iterator[Finding]:
    """PF_RING's libpcap looks only at whether the variable is set."""
    for process in feed:
        is_ring = process.capture in (PF_RING, ZC) and process.source == "pcap"
        if is_ring and NO_RING_VARIABLE in process.env:
            copies = len(feed) > 1 and process.capture == PF_RING
            effect = f", {_EVERY_PACKET}" if copies else ""
            message = f"{NO_RING_VARIABLE} turns PF_RING off whatever its value{effect}; remove it"
            finding = replace(process.section.fault("env_vars", message), duplicates=copies)
            if NO_RING_VARIABLE in settings.env_vars:
                finding = replace(finding, place=settings.entries["Env_Vars"].place)
            yield finding


def _fanout_faults(process: Process) -> Iterator[Finding]:
    section = process.section
    if (whole_number(process.slot) or 0) > 65535:
        message = f"the fanout id is {quoted(process.slot)}; write a number up to 65535"
        yield section.fault("af_packet_fanout_id", message)
    mode = section.get("af_packet_fanout_mode").removeprefix("AF_Packet::")
    by_the_card = mode in ("FANOUT_CPU", "FANOUT_QM")
    if by_the_card or mode in ("FANOUT_CBPF", "FANOUT_EBPF"):
        message = f"{quoted(mode)} may not keep a flow on one worker; use AF_Packet::FANOUT_HASH"
        yield replace(section.fault("af_packet_fanout_mode", message), advice=by_the_card)
    if process.device == "lo":
        message = "AF_PACKET shows each packet on lo twice; use one worker with interface=lo and no"
        yield replace(section.fault("interface", f"{message} lb_method"), advice=True)


def _unshared(feed: list[Process], settings: Settings) -> Finding:
    first, last = feed[0], feed[-1]
    key, mend = "lb_method", "use lb_method=pf_ring or af_packet"
    if last.section.get("lb_method") == PF_RING and not pf_ring_is_on(settings):
        option = "PFRINGClusterType" if settings.number("PFRINGClusterID", 1) else "PFRINGClusterID"
        entry = settings.entries[option]
        message = f"{option} = {entry.value[:30]} turns PF_RING's balancing off, {_EVERY_PACKET}"
        return Finding(entry.place, f"{message}; remove or correct the line", duplicates=True)
    if first.section is not last.section:
        message = f"shares {last.device} with [{first.section.name}] but is not balanced with it"
        return duplicating(last, "interface", f"{message}; make them one section with lb_procs")
    if last.capture == AF_PACKET:
        key, mend = "af_packet_enable_fanout", "turn fanout on"
    return duplicating(last, key, f"nothing balances {last.device}, {_EVERY_PACKET}; {mend}")


def _feed_faults(feed: list[Process], settings: Settings) -> Iterator[Finding]:
    first, last = feed[0], feed[-1]
    kinds, slots = {each.capture for each in feed}, {each.slot for each in feed}
    if kinds == {OTHER}:
        return
    if kinds == {ERSPAN}:
        if doubting := next((each for each in feed if SENDERS_VARIABLE not in each.env), None):
            message = "believes nothing in its feed, unless local.zeek sets Muster::trusted_tunnels"
            mend = f"add {SENDERS_VARIABLE}=SWITCH/32 to each worker's env_vars"
            yield replace(doubting.section.fault("env_vars", f"{message}; {mend}"), advice=True)
        if slots != {f"{n + 1}/{len(feed)}" for n in range(len(feed))}:
            mend = f"give its workers {SHARE_VARIABLE}=1/{len(feed)} to {len(feed)}/{len(feed)}"
            finding = duplicating(last, "env_vars", f"{last.device} is not shared out; {mend}")
            yield replace(finding, duplicates=len(slots) < len(feed))
    elif kinds == {ZC} and "" not in slots:
        by_zeekctl = last.section.get("lb_method") == PF_RING
        if len(slots) < len(feed) or (by_zeekctl and first.section is not last.section):
            message = f"shares the queues of zc:{last.device} with [{first.section.name}]"
            yield last.section.fault("interface", f"{message}; make them one section with lb_procs")
    elif len(feed) > 1 and (len(kinds) > 1 or len(slots) > 1 or "" in slots):
        odd = next((e for e in feed if (e.capture, e.slot) != (first.capture, first.slot)), last)
        yield _unshared([first, odd], settings)
    elif first.capture == PF_RING:
        yield from _ring_faults(feed, settings)


def _shared_id_faults(members: list[Process]) -> Iterator[Finding]:
    balanced = [each for each in members if each.capture in (AF_PACKET, PF_RING) and each.slot]
    for group in grouped(balanced, lambda each: (each.host, each.capture, each.slot)):
        first = group[0]
        for other, *_ in grouped(group, lambda each: each.device)[1:]:
            clash = f"id {other.slot} is also on {first.device} in [{first.section.name}]"
            if other.capture == AF_PACKET:
                message = f"fanout {clash}; give each interface its own af_packet_fanout_id"
                yield other.section.fault("af_packet_fanout_id", message)
            else:
                message = f"cluster {clash}; spell the host alike, and leave the ids to zeekctl"
                yield other.section.fault("host", message)


def _pin_clashes(members: list[Process]) -> Iterator[Finding]:
    pinned = [each for each in members if each.cpu is not None]
    for first, *others in grouped(pinned, lambda each: (each.host, each.cpu)):
        for other in others:
            message = f"CPU {other.cpu} is also a pin of [{first.section.name}]; pick a free one"
            neither_captures = not first.capture and not other.capture
            yield replace(other.section.fault("pin_cpus", message), advice=neither_captures)


def capture_findings(members: list[Process], settings: Settings) -> Iterator[Finding]:
    for feed in feeds(members):
        yield from _feed_faults(feed, settings)
        yield from _switched_off_ring_faults(feed, settings)
    for process in members:
        if process.capture == AF_PACKET:
            yield from _fanout_faults(process)
    yield from _shared_id_faults(members)
    yield from _pin_clashes(members)
    if settings.get("ClusterBackend").lower() == "zeromq" and len({e.host for e in members}) > 1:
        message = "zeekctl 8.0 keeps ZeroMQ on loopback; on that version use Broker for many hosts"
        yield Finding(settings.entries["ClusterBackend"].place, message, advice=True)
