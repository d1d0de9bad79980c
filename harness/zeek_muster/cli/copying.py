"""The work of zeek-muster amplify that needs numpy."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from ..capture.reader import display_name, read_frames
from ..cluster.reference import ReferencePass
from ..config.networks import Site, zeek_private_space
from ..traffic.amplify import Amplifier
from ..traffic.manifest import Manifest, describe
from ..traffic.mapping import Mapping
from ..traffic.seed import load_seed
from .destination import Destination
from .display import progress_line, remark_lines


def _summary(manifest: Manifest, out: Path) -> str:
    alarms = manifest.expected_alarms
    expected = "no Zeek to count its alarms" if alarms is None else f"{alarms:,} alarms expected"
    headline = (
        f"{out}: {manifest.factor:,} {manifest.order} copies, {manifest.packets:,} packets, "
        f"{manifest.bytes / 1e6:,.1f} MB, {manifest.hosts:,} hosts, {expected}"
    )
    return "\n".join([headline, *remark_lines(manifest.remarks)])


def write_copies(
    options: Namespace, site: Site | None, reference: ReferencePass | None, scratch: Path
) -> None:
    out, destination = options.out, Destination(options.out, options.force)
    with progress_line() as progress:
        frames = read_frames(options.trace)
        seed = load_seed(display_name(options.trace), frames, scratch / "seed.pcap", options.mtu)
        if reference:
            reference.read(seed.pcap)
        mapping = Mapping(seed, options.factor, site or Site(zeek_private_space()), options.seed)
        amplifier = Amplifier(seed, mapping, options.factor, options.concatenate)
        with destination.open(amplifier.size) as stream:
            amplifier.write([stream], lambda done: progress("amplify", done, amplifier.packets))
            alarms = reference.result().alarms if reference else None
    manifest = describe(amplifier, options.seed, alarms)
    destination.finish(manifest)
    destination.say(json.dumps(asdict(manifest)) if options.json else _summary(manifest, out))
