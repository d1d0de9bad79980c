"""Prefixes, and which addresses count as local."""

from __future__ import annotations

from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Union

Network = Union[IPv4Network, IPv6Network]

_PRIVATE_V4 = (
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 "
    "192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/24 "
    "239.0.0.0/8 240.0.0.0/4"
)
_PRIVATE_V6 = (
    "::/128 ::1/128 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10 fec0::/10"
)


@dataclass(frozen=True)
class Site:
    local: tuple[Network, ...]
    dark: tuple[Network, ...] = ()


def zeek_private_space() -> tuple[Network, ...]:
    """What Zeek takes as local when it is told nothing."""
    ipv4 = [IPv4Network(prefix) for prefix in _PRIVATE_V4.split()]
    six_to_four = [
        IPv6Network(((0x2002 << 32 | int(net.network_address)) << 80, 16 + net.prefixlen))
        for net in ipv4
    ]
    return (*ipv4, *six_to_four, *map(IPv6Network, _PRIVATE_V6.split()))


def parse_prefix(text: str) -> Network:
    """Raises ValueError with the fix."""
    try:
        return ip_network(text.replace("[", "").replace("]", ""), strict=False)
    except ValueError:
        raise ValueError(f"{text[:60]!r} is not a prefix; write one like 192.0.2.0/24") from None
