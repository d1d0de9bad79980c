"""The reserved address ranges that copies are drawn from."""

from __future__ import annotations

from ipaddress import IPv4Network, IPv6Network, ip_address

from ..networks import Network, Site

LOCAL, REMOTE, DARK, REMOTE_DARK = "local", "remote", "dark", "remote-dark"

# The benchmarking range while it suffices, then the unassigned class E.
IPV4_POOLS = {
    LOCAL: (IPv4Network("198.18.0.0/17"), IPv4Network("240.0.0.0/6")),
    DARK: (IPv4Network("198.18.128.0/18"), IPv4Network("248.0.0.0/6")),
    REMOTE_DARK: (IPv4Network("198.18.192.0/18"), IPv4Network("252.0.0.0/7")),
    REMOTE: (IPv4Network("198.19.0.0/16"), IPv4Network("244.0.0.0/6")),
}
IPV6_POOLS = {
    LOCAL: (IPv6Network("2001:db8::/34"),),
    REMOTE: (IPv6Network("2001:db8:4000::/34"),),
    DARK: (IPv6Network("2001:db8:8000::/34"),),
    REMOTE_DARK: (IPv6Network("2001:db8:c000::/34"),),
}


def _within(address: bytes, networks: tuple[Network, ...]) -> bool:
    host = ip_address(address)
    return any(host in network for network in networks)


def side_of(address: bytes, site: Site) -> str:
    if _within(address, site.dark):
        return DARK if _within(address, site.local) else REMOTE_DARK
    return LOCAL if _within(address, site.local) else REMOTE


def site_of(pools: dict[str, list[Network]]) -> Site:
    """What Zeek must be told, for copies to be on the side that their originals were on."""
    return Site(
        local=(*pools.get(LOCAL, ()), *pools.get(DARK, ())),
        dark=(*pools.get(DARK, ()), *pools.get(REMOTE_DARK, ())),
    )
