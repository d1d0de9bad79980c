"""The line that Linux logs for a packet, at the word of iptables, nftables or ufw."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from ..capture import build
from ..capture.anatomy import ICMP, ICMPV6, TCP, UDP
from ..weblogs.request import UnusableLineError, address_in, microseconds_of
from .flow import Flow

_STAMP = re.compile(
    r"(?:<\d{1,3}>(?:1 )?)?"
    r"(?:(?P<day>[A-Z][a-z]{2} [ \d]?\d)|(?P<date>\d{4}-\d\d-\d\d))[T ]"
    r"(?P<clock>\d\d:\d\d:\d\d)(?P<fraction>\.\d{1,9})?(?P<zone>Z|[-+]\d\d:?\d\d)? ",
    re.ASCII,
)
# With a quote before it, this is part of a request that a web server logged through syslog.
_PACKET = re.compile(r'(?P<prefix>[^"]{0,400}?)(?P<fields>IN=\S{0,40} OUT=.*)')
_KERNEL = re.compile(r"\S{1,255} kernel:? ")
_LET_THROUGH = re.compile(r"\[UFW (ALLOW|AUDIT)\]")

_PROTOCOLS = {"TCP": TCP, "UDP": UDP, "ICMP": ICMP, "ICMPv6": ICMPV6, "ESP": 50, "AH": 51}
_FLAGS = {name: getattr(build, name) for name in ("FIN", "SYN", "RST", "PSH", "ACK", "URG")}
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_DAY = 86400


def is_from_kernel(line: str) -> bool:
    stamp = _STAMP.match(line)
    if stamp is None:
        return line.startswith("[") and bool(_PACKET.match(line))
    return bool(_PACKET.match(line, stamp.end()) or _KERNEL.match(line, stamp.end()))


@lru_cache(maxsize=4096)
def _seconds_without_year(day: str, clock: str, written: float) -> float:
    """The latest such time that is not after the file was `written`, in any time zone."""
    latest = time.localtime(written + _DAY).tm_year
    for year in range(latest, latest - 9, -1):
        with suppress(ValueError):
            date = f"{year}-{_MONTHS.index(day[:3]) + 1:02}-{int(day[3:]):02}"
            if (seconds := _seconds(date, clock, "")) <= written + _DAY:
                return seconds
    raise ValueError(day)


@lru_cache(maxsize=4096)
def _seconds(date: str, clock: str, zone: str) -> float:
    form = "%Y-%m-%d %H:%M:%S" + "%z" * bool(zone)
    return datetime.strptime(f"{date} {clock}{zone}", form).timestamp()


def _microseconds(line: str, written: float) -> int:
    if stamp := _STAMP.match(line):
        with suppress(ValueError, OverflowError):
            if stamp["day"]:
                seconds = _seconds_without_year(stamp["day"], stamp["clock"], written)
            else:
                seconds = _seconds(stamp["date"], stamp["clock"], stamp["zone"] or "")
            return microseconds_of(seconds + float(stamp["fraction"] or 0))
    raise UnusableLineError("start with no date and time; use journalctl -k -o short-iso")


def _flow(microseconds: int, words: list[str]) -> Flow:
    # Of UDP's two lengths this keeps the second, which is the datagram's.
    fields = dict(word.split("=", 1) for word in words if "=" in word)
    source, target = address_in(fields["SRC"]), address_in(fields["DST"])
    protocol = _PROTOCOLS.get(fields["PROTO"]) or int(fields["PROTO"])
    if protocol in (TCP, UDP):
        ports, most = (int(fields["SPT"]), int(fields["DPT"])), 65535
    elif protocol in (ICMP, ICMPV6):
        ports, most = (int(fields["TYPE"]), int(fields["CODE"])), 255
    else:
        ports, most = (0, 0), 0
    if not source or not target or len(source) != len(target):
        raise ValueError(words)
    if not 0 <= protocol <= 255 or not all(0 <= port <= most for port in ports):
        raise ValueError(words)
    return Flow(
        microseconds,
        source,
        ports[0],
        target,
        ports[1],
        protocol,
        orig_size=min(max(0, int(fields["LEN"]) - 8), 65535) if protocol == UDP else 0,
        flags=sum(_FLAGS.get(word, 0) for word in set(words)) if protocol == TCP else None,
        # A packet that is not forwarded is the firewall's own.
        orig_is_local=not fields["IN"],
        resp_is_local=not fields["OUT"],
    )


def read_line(line: str, written: float) -> Flow:
    """A packet that got no reply. `written` is the file's time, since syslog names no year."""
    packet = _PACKET.match(line)
    if not packet:
        raise UnusableLineError("are kernel messages about no packet")
    if _LET_THROUGH.search(packet["prefix"]):
        raise UnusableLineError("are of packets that ufw did not block")
    microseconds = _microseconds(line, written)
    try:
        # An ICMP error quotes the packet that caused it, in brackets.
        return _flow(microseconds, packet["fields"].partition("[")[0].split())
    except (KeyError, ValueError):
        raise UnusableLineError("lack a packet's addresses, protocol or ports") from None
