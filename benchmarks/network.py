"""The site that the benchmarks watch: its addresses and its 50 exemptions."""

from __future__ import annotations

from ipaddress import IPv4Address, ip_network
from pathlib import Path

from zeek_muster.config.networks import Site

SITE = Site((ip_network("198.18.0.0/16"), ip_network("2001:db8:1::/48")))

# The site's own vulnerability scanner. The file's last two lines exempt it.
EXEMPT_SCANNER = {4: "203.0.113.250", 6: "2001:db8:ff:250::1"}


def local_host(number: int, version: int) -> str:
    """Each IPv6 host has a /64 of its own, since Muster groups sources by /64."""
    if version == 6:
        return f"2001:db8:1:{number + 1:x}::10"
    return str(IPv4Address("198.18.0.1") + number)


def remote_host(number: int, version: int) -> str:
    if version == 6:
        return f"2001:db8:2:{number + 1:x}::7"
    return str(IPv4Address("198.19.0.1") + number)


def mixed_version(client: int) -> int:
    """A third of the web clients use IPv6."""
    return 6 if client % 3 == 2 else 4


def _exemptions() -> list[str]:
    """Many cover the source, server or port of an attack, but none covers all of one."""
    return [
        # Monitors and partners, by address and by prefix.
        *(f"198.18.250.{n} - - - -" for n in range(1, 11)),
        *(f"203.0.113.{16 * n}/28 - - scans -" for n in range(6)),
        *(f"2001:db8:1:fa00::{n} - - - -" for n in range(1, 5)),
        *(f"2001:db8:f{n}::/48 - - urls 2099-12-31" for n in range(4)),
        # Whole networks, for one service each.
        "198.18.0.0/16 198.51.100.0/24 3128 scans -",
        "198.18.0.0/17 192.0.2.0/24 80,8080/tcp urls -",
        "198.19.0.0/16 198.18.251.0/24 443 - -",
        "198.19.0.0/20 - 5060 scans 2099-12-31",
        "2001:db8:1::/48 2001:db8:fe::/48 3128 scans -",
        "2001:db8:2::/48 2001:db8:1:fb00::/56 443 - -",
        # Any source, by server and port.
        *(f"- 198.18.252.{n} 80,443/tcp urls -" for n in range(1, 5)),
        *(f"- {local_host(n, 4)} 8443/tcp - -" for n in range(2)),
        *(f"- {local_host(n, 6)} 8443/tcp - -" for n in range(2)),
        "- 198.18.253.0/24 - scans -",
        "- 2001:db8:1:fd00::/56 - scans -",
        "- - 6881 scans -",
        # By rule.
        "- - - ds-store -",
        "- - - ci-config 2099-12-31",
        f"- {local_host(0, 4)} 80 site-backup -",
        "- 198.18.254.0/24 - git-directory -",
        "198.19.0.0/16 - - app-internals -",
        "198.18.0.0/16 - - blocks -",
        "2001:db8:1::/48 - - blocks -",
        *(f"{address} - - - -" for address in EXEMPT_SCANNER.values()),
    ]


def load_exemptions(directory: Path) -> Path:
    """Writes the exemption file, and returns a script that loads it."""
    lines = ["#fields src dst port rule until", *_exemptions()]
    exemptions = (directory / "exemptions.tsv").resolve()
    exemptions.write_text("".join(line.replace(" ", "\t") + "\n" for line in lines))
    script = exemptions.with_suffix(".zeek")
    script.write_text(f'redef Muster::exemption_files += {{ "{exemptions}" }};\n')
    return script
