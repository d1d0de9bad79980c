"""Gives every host of every copy its own address.

The units of a pool (IPv4 hosts, IPv6 /64s) are numbered across all copies, and a keyed
permutation scatters those numbers over the pool, so two can never meet. The permutation
is not linear: the sums of address pairs, which PF_RING hashes, come out evenly spread.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..networks import Network, Site
from .pools import IPV4_POOLS, IPV6_POOLS, side_of, site_of
from .seed import Seed, is_host

Numbers = NDArray[np.uint64]
Indexes = NDArray[np.integer]

_U = np.uint64

# Up to this many new addresses are worked out once, not for every packet.
_MAX_TABLE_ENTRIES = 1 << 17


def _unit_bits(pool: Network) -> int:
    return (32 if pool.version == 4 else 64) - pool.prefixlen


def mix(values: Numbers) -> Numbers:
    """A 64-bit hash in which every bit depends on every other."""
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ values >> _U(shift)) * _U(multiplier)
    return values ^ values >> _U(31)


def _halves(address: bytes) -> tuple[int, int]:
    return int.from_bytes(address[:8], "big"), int.from_bytes(address[8:], "big")


class Mapping:
    """With no site, addresses stay as they are."""

    def __init__(self, seed: Seed, factor: int, site: Site | None, key: int = 0) -> None:
        digest = hashlib.sha256(str(key).encode()).digest()
        self._keys = np.frombuffer(digest, "<u8") | _U(1)
        self.pools: dict[str, list[Network]] = defaultdict(list)
        # One column per address. An empty mask leaves the address at its base.
        original = np.array([_halves(address) for address in seed.addresses], _U)
        self._base, self._interface = original[:, 0].copy(), original[:, 1].copy()
        self._rank, self._units, self._mask, self._shift = np.zeros((4, len(original)), _U)
        self._is_ipv6 = np.array([len(address) == 16 for address in seed.addresses])
        self.hosts = sum(map(is_host, seed.addresses))
        if site is not None:
            self._assign_pools(seed, factor, site)
        self._table: Numbers | None = None
        if factor * len(original) <= _MAX_TABLE_ENTRIES:
            copies, addresses = np.divmod(np.arange(factor * len(original)), len(original))
            self._table = self._permuted(copies.view(_U), addresses)

    def _assign_pools(self, seed: Seed, factor: int, site: Site) -> None:
        groups: dict[tuple[int, str], dict[bytes, list[int]]] = defaultdict(dict)
        for number, address in enumerate(seed.addresses):
            if is_host(address):
                units = groups[len(address), side_of(address, site)]
                units.setdefault(address[:8], []).append(number)
        for (size, side), units in groups.items():
            choices: tuple[Network, ...] = IPV4_POOLS[side] if size == 4 else IPV6_POOLS[side]
            pool = next((p for p in choices if len(units) * factor <= 1 << _unit_bits(p)), None)
            if pool is None:
                most = (1 << _unit_bits(choices[-1])) // len(units)
                raise InputError(
                    f"{seed.name}: {factor:,} copies of its {len(units):,} {side} hosts do not "
                    f"fit in {choices[-1]}; use --factor {most} or less"
                )
            self.pools[side].append(pool)
            members = [number for numbers in units.values() for number in numbers]
            self._rank[members] = [n for n, numbers in enumerate(units.values()) for _ in numbers]
            self._base[members] = _halves(pool.network_address.packed)[0]
            self._units[members] = len(units)
            self._mask[members] = (1 << _unit_bits(pool)) - 1
            self._shift[members] = _unit_bits(pool) // 2

    @property
    def site(self) -> Site:
        return site_of(self.pools)

    def upper(self, copies: Numbers, addresses: Indexes) -> Numbers:
        """The new IPv4 address, or the first half of the new IPv6 one."""
        if self._table is None:
            return self._permuted(copies, addresses)
        return self._table.take(copies.view(np.int64) * len(self._base) + addresses)

    def _permuted(self, copies: Numbers, addresses: Indexes) -> Numbers:
        mask, shift = self._mask[addresses], self._shift[addresses]
        values: Numbers = copies * self._units[addresses] + self._rank[addresses] + self._keys[3]
        for key in self._keys[:3]:
            values *= key
            values &= mask
            values ^= values >> shift
        return values | self._base[addresses]

    def lower(self, upper: Numbers, addresses: Indexes) -> Numbers:
        """The second half of the new IPv6 address."""
        scramble = np.where(self._mask[addresses] > 0, mix(upper ^ self._keys[3]), _U(0))
        return self._interface[addresses] ^ scramble

    def word_sums(self, copies: Numbers, addresses: Indexes) -> Numbers:
        """The new addresses in 32 bits each, summed as PF_RING sums them."""
        upper = self.upper(copies, addresses)
        is_ipv6 = self._is_ipv6[addresses]
        if not is_ipv6.any():
            return upper
        halves = np.stack([upper, self.lower(upper, addresses)], axis=1).astype(">u8")
        folded = halves.view("<u4").sum(axis=1, dtype=np.uint32).astype(_U)
        return np.where(is_ipv6, folded, upper)
