"""The faults of node.cfg that zeekctl refuses, and the slips that it lets through."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from . import af_packet_rules
from .findings import Finding, Place, meant, quoted
from .sections import Section
from .settings import parse_env_vars, whole_number
from .sources import respelled

MAX_PROCESSES = 1024
CAPTURING_TYPES = ("worker", "standalone")

_TYPES = ("logger", "manager", "proxy", *CAPTURING_TYPES)
# PF_RING ZC takes a list of cards, as in zc:eth0,zc:eth1. No other packet source does.
_SEVERAL = re.compile(r"[\s'\"]|^(?!(pf_ring::)?zc:).*,")
_METHODS = ("pf_ring", "af_packet", "myricom", "custom", "interfaces")
_KEYS = (
    *("type", "host", "interface", "aux_scripts", "zeekbase", "ether", "zone_id", "count"),
    *("lb_procs", "lb_method", "lb_interfaces", "pin_cpus", "env_vars"),
    *af_packet_rules.KEYS,
)
_WORD = re.compile(r"[\w.][\w.-]*", re.ASCII)


def processes(section: Section) -> int:
    """1 where the count is absent or faulty."""
    number = whole_number(section.get("lb_procs")) or 1
    return number if 1 <= number <= MAX_PROCESSES else 1


def pinned_cpus(section: Section) -> list[int]:
    numbers = [whole_number(part) for part in section.get("pin_cpus").split(",")]
    cpus = [number for number in numbers if number is not None and number >= 0]
    return cpus if len(cpus) == len(numbers) else []


def _key_faults(section: Section, referred_to: set[str]) -> Iterator[Finding]:
    for key, entry in section.entries.items():
        if key not in _KEYS and key not in referred_to:
            right = meant(key, _KEYS)
            mend = f"write {right}" if right else "remove it, unless a plugin reads it"
            yield replace(
                section.fault(key, f"zeekctl ignores the key {quoted(key)}; {mend}"),
                mended=f"{right}={entry.value}" if right and right not in section.entries else None,
                advice="." in key and not right,
            )
        elif key in ("env_vars", "aux_scripts"):
            continue
        elif re.fullmatch("\".*\"|'.*'", entry.value):
            yield section.fault(
                key, "quotes become part of the value; remove them", entry.value[1:-1]
            )
        elif re.search(r"\$|\{\{", entry.value):
            yield section.fault(key, f"{quoted(entry.value)} was not expanded; write the value")


def _choice_faults(section: Section, key: str, choices: tuple[str, ...]) -> Iterator[Finding]:
    value = section.get(key)
    if value not in choices:
        right = meant(value, choices)
        wrong = f"{key} is {quoted(value)}" if value else f"has no {key}"
        yield section.fault(key, f"{wrong}; write {key}={right or '|'.join(choices)}", right)


def _balancing_faults(section: Section) -> Iterator[Finding]:
    count, method = section.get("lb_procs"), section.get("lb_method")
    if not count and not method:
        return
    if section.get("type") != "worker" and section.get("type") in _TYPES:
        yield section.fault("lb_procs", "only workers take lb_procs and lb_method; remove them")
        return
    yield from _choice_faults(section, "lb_method", _METHODS)
    if whole_number(count) != processes(section):
        wrong = f"lb_procs is {quoted(count)}" if count else "has lb_method but no lb_procs"
        yield section.fault("lb_procs", f"{wrong}; write a number from 1 to {MAX_PROCESSES}")
    elif method == "interfaces":
        names = [name.strip() for name in section.get("lb_interfaces").split(",")]
        if len(names) != processes(section) or not all(names):
            yield section.fault("lb_interfaces", f"lb_interfaces must name {count} interfaces")


def _spelling_fault(section: Section, key: str, right: str) -> Finding:
    message = f"Zeek has no packet source for {quoted(section.get(key))}; write {key}={right[:200]}"
    return section.fault(key, message, right)


def _interface_faults(section: Section) -> Iterator[Finding]:
    interface = section.get("interface")
    if section.get("type") not in CAPTURING_TYPES:
        return
    right, method = respelled(interface), section.get("lb_method")
    if method == "interfaces":
        names = [name.strip() for name in section.get("lb_interfaces").split(",")]
        if list(map(respelled, names)) != names:
            yield _spelling_fault(section, "lb_interfaces", ",".join(map(respelled, names)))
    elif not interface or right.endswith("::"):
        yield section.fault("interface", "has no interface, so it sees nothing; add interface=")
    elif "$" not in interface and _SEVERAL.search(right[:200]):
        yield section.fault("interface", f"{quoted(interface)} is not one interface; name one")
    elif method == "af_packet" and "::" in right:
        device = right.partition("::")[2]
        message = f"lb_method=af_packet adds af_packet:: itself; write interface={device[:60]}"
        yield section.fault("interface", message, device)
    elif right != interface:
        yield _spelling_fault(section, "interface", right)


def _pin_faults(section: Section) -> Iterator[Finding]:
    text, cpus, wanted = section.get("pin_cpus"), pinned_cpus(section), processes(section)
    if text and not cpus:
        spans = [
            re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", s) for s in text.replace(",", " ").split()
        ]
        listed = [n for s in spans[:256] if s for n in range(int(s[1]), int(s[2] or s[1]) + 1)]
        right = ",".join(map(str, listed)) if all(spans) and len(listed) == wanted else None
        message = f"pin_cpus is {quoted(text)}; list each CPU, as in {right or '4,5,6,7'}"
        yield section.fault("pin_cpus", message, right)
    elif cpus and len(cpus) < wanted:
        message = f"{wanted} workers share {len(cpus)} pins; list {wanted} CPUs in pin_cpus"
        yield section.fault("pin_cpus", message)
    elif len(cpus) > wanted:
        message = f"only the first {wanted} of the {len(cpus)} pins are used; remove the rest"
        yield replace(section.fault("pin_cpus", message), advice=True)


def section_findings(section: Section, referred_to: set[str]) -> Iterator[Finding]:
    """`referred_to` holds the keys that values name as %(key)s."""
    if not _WORD.fullmatch(section.name) or section.name == "control":
        yield section.fault("", "cannot name a node; use other letters, digits and dashes")
    yield from _key_faults(section, referred_to)
    yield from _choice_faults(section, "type", _TYPES)
    yield from _balancing_faults(section)
    yield from _interface_faults(section)
    yield from _pin_faults(section)
    try:
        parse_env_vars(section.get("env_vars"))
    except ValueError as error:
        yield section.fault("env_vars", str(error))


def _name_faults(sections: list[Section]) -> Iterator[Finding]:
    owners: dict[str, Section] = {}
    for section in sections:
        suffixes = [f"-{n + 1}" for n in range(processes(section))]
        for suffix in suffixes if section.get("lb_procs") else [""]:
            owner = owners.setdefault((section.name + suffix).lower(), section)
            if owner is not section:
                yield section.fault(
                    "", f"gives a node the name of one in [{owner.name}]; rename it"
                )
                break


def role_findings(sections: list[Section], start: Place) -> Iterator[Finding]:
    of_type = {kind: [s for s in sections if s.get("type") == kind] for kind in _TYPES}
    yield from _name_faults(sections)
    if not sections:
        yield Finding(start, "no node is defined; make the file with zeek-muster config")
    elif of_type["standalone"]:
        if len(sections) > 1:
            yield of_type["standalone"][0].fault("type", "must be the only node; remove it or them")
    elif all(section.get("type") in _TYPES for section in sections):
        for kind in ("manager", "proxy"):
            if not of_type[kind]:
                yield Finding(start, f"a cluster needs a {kind}; add a section with type={kind}")
        if not of_type["worker"]:
            yield Finding(start, "nothing captures; add a section with type=worker", advice=True)
    for extra in of_type["manager"][1:]:
        yield extra.fault("type", "a cluster has one manager; remove this one")
