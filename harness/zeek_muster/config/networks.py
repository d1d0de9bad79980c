"""Reads networks.cfg."""

from __future__ import annotations

from pathlib import Path

from ..errors import InputError
from ..inputs import read_config_bytes
from ..networks import Network, Site, parse_prefix, zeek_private_space
from .text import decode_config, split_lines

__all__ = [
    "Network",
    "Site",
    "listed_networks",
    "parse_prefix",
    "prefix_lines",
    "read_networks",
    "zeek_private_space",
]


def prefix_lines(text: str) -> list[tuple[int, str]]:
    """The line number and first word of every entry."""
    words = ((number, line.split()) for number, line in enumerate(split_lines(text), 1))
    return [(number, line[0]) for number, line in words if line and not line[0].startswith("#")]


def listed_networks(path: Path) -> tuple[Network, ...]:
    networks = []
    for number, word in prefix_lines(decode_config(read_config_bytes(path))):
        try:
            networks.append(parse_prefix(word))
        except ValueError as error:
            raise InputError(f"{path}:{number}: {error}") from None
    return tuple(networks)


def read_networks(path: Path) -> tuple[Network, ...]:
    networks = listed_networks(path)
    if not networks:
        raise InputError(f"{path}: lists no network; add a prefix or leave out --networks")
    return networks
