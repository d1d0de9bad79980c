"""The af_packet_ keys of node.cfg. zeekctl pastes their values into a Zeek script unread."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from .findings import Finding, meant, quoted
from .installation import Version
from .sections import Section

_PREFIX = "af_packet_"
_MODULE = "AF_Packet::"
_SIZES = ("buffer_size", "block_size")
_COUNTS = {"fanout_id": "23", "link_type": "1", "buffer_size": "134217728", "block_size": "32768"}
_SWITCHES = ("enable_defrag", "enable_fanout", "enable_hw_timestamping")
_ENUMS = {
    "fanout_mode": tuple(f"FANOUT_{mode}" for mode in ("HASH", "CPU", "QM", "CBPF", "EBPF")),
    "checksum_validation_mode": tuple(f"CHECKSUM_{mode}" for mode in ("ON", "OFF", "KERNEL")),
}
KEYS = tuple(_PREFIX + name for name in (*_COUNTS, *_SWITCHES, *_ENUMS, "block_timeout"))

# The others came with the zeekctl of Zeek 8.1.
_KEYS_OF_8_0 = tuple(_PREFIX + name for name in ("fanout_id", "fanout_mode", "buffer_size"))

_NUMBER = "(?:0x[0-9a-fA-F]{1,15}|[0-9]{1,18})"
_TERM = rf"(?:{_NUMBER}|\( *{_NUMBER}(?: *[*+/] *{_NUMBER})* *\))"
_COUNT = re.compile(rf"{_TERM}(?: *[*+/] *{_TERM})*")
_INTERVAL = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+) *(usec|msec|sec|min|hr|day)s?")
_TRUTHS = {
    **dict.fromkeys(("t", "true", "yes", "on", "1"), "T"),
    **dict.fromkeys(("f", "false", "no", "off", "0"), "F"),
}
_TIME_UNITS = {"us": "usec", "ms": "msec", "s": "sec"}
_BLOCK_BYTES, _PAGE_BYTES = 32768, 4096


def _count_meant(name: str, value: str) -> str | None:
    if re.fullmatch(r"[0-9]{1,3}([,_ ][0-9]{3}){1,5}", value):
        return re.sub("[^0-9]", "", value)
    sized = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) *(?:([kmg])i?b?|b)", value.lower())
    if not sized or name not in _SIZES:
        return None
    return str(round(float(sized[1]) * 1024 ** " kmg".index(sized[2] or " ")))


def _interval_meant(value: str) -> str | None:
    timed = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) *(us|ms|s)(?:ecs?)?", value.lower())
    return timed[1] + _TIME_UNITS[timed[2]] if timed else None


def _unparsed(name: str, value: str) -> tuple[str | None, str] | None:
    """If Zeek cannot parse the value: the one that was meant, if any, and an example."""
    if name in _COUNTS:
        return None if _COUNT.fullmatch(value) else (_count_meant(name, value), _COUNTS[name])
    if name in _SWITCHES:
        return None if value in ("T", "F") else (_TRUTHS.get(value.lower()), "T or F")
    if name not in _ENUMS:
        return None if _INTERVAL.fullmatch(value) else (_interval_meant(value), "10msec")
    choices = [_MODULE + choice for choice in _ENUMS[name]]
    if value in choices:
        return None
    by_ending = {choice.rpartition("_")[2]: choice for choice in choices}
    ending = meant(re.split("[_:]", value)[-1], by_ending)
    return by_ending[ending] if ending else None, choices[0]


def _value_faults(section: Section, key: str) -> Iterator[Finding]:
    name, value = key.removeprefix(_PREFIX), section.get(key)
    if unparsed := _unparsed(name, value):
        right, example = unparsed
        fix = f"write {key}={right}" if right else f"write a value like {example}"
        yield section.fault(key, f"Zeek cannot parse {quoted(value)}; {fix}", right)
    elif name == "buffer_size" and value.isdigit() and int(value) < _BLOCK_BYTES:
        message = f"{key} is in bytes, and {value} cannot hold a block of packets"
        yield section.fault(key, f"{message}; write a value like {_COUNTS[name]}")
    elif name == "block_size" and value.isdigit() and (int(value) or 1) % _PAGE_BYTES:
        yield section.fault(key, f"{key} is {value}; write a multiple of {_PAGE_BYTES}")


def _is_unknown(key: str, zeek: Version | None) -> bool:
    return key in KEYS and key not in _KEYS_OF_8_0 and zeek is not None and zeek < (8, 1)


def as_zeekctl_reads(section: Section, zeek: Version | None) -> Section:
    """Without the keys that this version ignores. With no version, all keys count."""
    entries = {key: each for key, each in section.entries.items() if not _is_unknown(key, zeek)}
    return replace(section, entries=entries)


def af_packet_findings(section: Section, zeek: Version | None) -> Iterator[Finding]:
    for key in filter(section.get, KEYS):
        setting = f"redef {_MODULE}{key.removeprefix(_PREFIX)} in local.zeek"
        if _is_unknown(key, zeek):
            fix = "remove it" if key.endswith("enable_fanout") else f"remove it, and {setting}"
            yield section.fault(key, f"zeekctl ignores {key} before Zeek 8.1; {fix}")
        elif section.get("lb_procs"):
            yield from _value_faults(section, key)
        elif section.get("interface"):
            message = f"zeekctl ignores {key} without lb_procs; remove it, and {setting}"
            yield replace(section.fault(key, message), advice=True)
