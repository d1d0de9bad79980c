"""Lays a cluster out over hosts, interfaces and CPUs."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..errors import InputError
from .addresses import as_written, is_loopback, is_this_machine, resolved
from .capture_rules import MAX_RING_WORKERS
from .pins import choose_pins, plain_cores
from .probe import cpu_facts, interface_facts
from .workers import ANY_SENDER, ERSPAN, PF_RING, SENDERS_VARIABLE, ZC

# Cores left to the system, and on the manager's host also to the logger, manager and proxies.
_RESERVED, _RESERVED_WITH_MANAGER = 1, 2

# On web traffic, with room to spare; docs/performance.md has the measured limit.
_WORKERS_PER_LOGGER, _WORKERS_PER_PROXY = 32, 16


@dataclass(frozen=True)
class Wish:
    workers: int
    hosts: tuple[str, ...]
    interfaces: tuple[str, ...]
    manager: str
    proxies: int
    capture: str
    hash_type: str
    # Plan for this many plain cores rather than this machine's. 0 pins nothing.
    cores: int | None = None
    queues: int | None = None
    libpcap: str | None = None
    loggers: int = 1
    # The prefixes that an ERSPAN feed comes from.
    senders: tuple[str, ...] = ()

    @property
    def senders_setting(self) -> str:
        return f"{SENDERS_VARIABLE}={'+'.join(self.senders or [ANY_SENDER])}"


@dataclass(frozen=True)
class Feed:
    host: str
    interface: str
    # Its place among the host's interfaces.
    index: int
    pins: tuple[int, ...]


@dataclass(frozen=True)
class Plan:
    wish: Wish
    feeds: tuple[Feed, ...]
    remarks: tuple[str, ...]


def _refuse_the_impossible(wish: Wish) -> None:
    for flag, names in (
        ("--host", [*map(as_written, wish.hosts)]),
        ("--interface", wish.interfaces),
    ):
        if len(set(names)) < len(names):
            raise InputError(f"{flag} names one twice; give each once")
    if len({is_loopback(as_written(host)) for host in (wish.manager, *wish.hosts)}) > 1:
        raise InputError("other hosts cannot reach localhost; give every host its real address")
    if wish.capture == PF_RING and wish.workers > MAX_RING_WORKERS:
        raise InputError("--workers: a PF_RING cluster holds 64; use 64 or fewer per interface")


def _queue_remarks(wish: Wish, interface: str, queues: int) -> list[str]:
    if queues and wish.workers > queues:
        raise InputError(f"--workers: {interface} has {queues} queues; use {queues} or fewer")
    if wish.workers == queues:
        return []
    return [f"ZC needs one queue per worker; run: ethtool -L {interface} combined {wish.workers}"]


def _role_remarks(wish: Wish) -> list[str]:
    workers = wish.workers * len(wish.hosts) * len(wish.interfaces)
    roles = (
        ("loggers", wish.loggers, math.ceil(workers / _WORKERS_PER_LOGGER)),
        ("proxies", wish.proxies, math.ceil(workers / _WORKERS_PER_PROXY)),
    )
    return [
        f"{workers} busy workers can overload the {role}; consider --{role} {wanted}"
        for role, present, wanted in roles
        if wanted > max(present, 1)
    ]


def make_plan(wish: Wish) -> Plan:
    _refuse_the_impossible(wish)
    cpus = cpu_facts() if wish.cores is None else plain_cores(wish.cores)
    feeds, remarks = [], _role_remarks(wish)
    if wish.capture == ERSPAN and not wish.senders:
        remarks.append("any feed that reaches the interface is believed; consider --sender SWITCH")
    for host in wish.hosts:
        is_here = wish.cores is None and is_this_machine(resolved(host))
        cards = [(interface_facts(name) if is_here else None) or {} for name in wish.interfaces]
        shares_host = as_written(host) == as_written(wish.manager)
        reserved = _RESERVED_WITH_MANAGER if shares_host else _RESERVED
        nodes = [card.get("numa", -1) for card in cards]
        pins = choose_pins(cpus, nodes, wish.workers, reserved) if cpus else None
        if cpus and pins is None:
            remarks.append(f"{len(cpus)} CPUs are too few to pin the workers on {host}")
        elif cpus and wish.cores is None and not is_here:
            remarks.append(f"the pins for {host} assume CPUs like this machine's; else use --cores")
        for index, (name, card) in enumerate(zip(wish.interfaces, cards)):
            feeds.append(Feed(host, name, index, tuple(pins[index]) if pins else ()))
            if wish.capture == ZC:
                remarks += _queue_remarks(wish, name, wish.queues or card.get("queues", 0))
    return Plan(wish, tuple(feeds), tuple(dict.fromkeys(remarks)))
