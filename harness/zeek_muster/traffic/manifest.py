"""The file beside an amplified trace that says how it was made and what it should raise."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from ..errors import InputError
from ..inputs import read_config_bytes
from ..networks import Site, parse_prefix
from ..output import write_json
from .amplify import Amplifier
from .pools import site_of

FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    format: int
    seed_trace: str
    factor: int
    seed: int
    order: str
    packets: int
    bytes: int
    hosts: int
    pools: dict[str, list[str]]
    # None where no Zeek was at hand to count them.
    expected_alarms: int | None
    # Packets of the seed, by what is to be said about them.
    remarks: dict[str, int]

    @property
    def site(self) -> Site:
        return site_of({side: list(map(parse_prefix, nets)) for side, nets in self.pools.items()})

    def write(self, path: Path) -> None:
        write_json(path, asdict(self))


def manifest_path(trace: Path) -> Path:
    return trace.with_name(trace.name + ".manifest.json")


def describe(amplifier: Amplifier, key: int, seed_alarms: int | None) -> Manifest:
    return Manifest(
        format=FORMAT,
        seed_trace=Path(amplifier.seed.name).name,
        factor=amplifier.factor,
        seed=key,
        order="concatenated" if amplifier.concatenate else "staggered",
        packets=amplifier.packets,
        bytes=amplifier.size,
        hosts=amplifier.mapping.hosts * amplifier.factor,
        pools={side: list(map(str, nets)) for side, nets in amplifier.mapping.pools.items()},
        expected_alarms=None if seed_alarms is None else seed_alarms * amplifier.factor,
        remarks=amplifier.seed.remarks,
    )


def manifest_of(trace: Path) -> Manifest | None:
    if not trace.is_file() or not manifest_path(trace).exists():
        return None
    path = manifest_path(trace)
    try:
        fields = json.loads(read_config_bytes(path))
        if fields["format"] > FORMAT:
            raise InputError(f"{path}: has format {fields['format']}; upgrade zeek-muster")
        manifest = Manifest(**{name: fields[name] for name in Manifest.__annotations__})
        if not manifest.site or not isinstance(manifest.expected_alarms or 0, int):
            raise ValueError("expected_alarms is no number")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: is damaged ({error}); remove it or amplify again") from error
    return manifest
