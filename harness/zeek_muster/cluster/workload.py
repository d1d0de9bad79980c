"""Turns a trace and the user's options into traffic with a known number of alarms."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..capture.reader import display_name, read_frames
from ..capture.resize import SEGMENTED
from ..networks import Site
from ..traffic.amplify import Amplifier
from ..traffic.manifest import manifest_of
from ..traffic.mapping import Mapping
from ..traffic.seed import Seed, load_seed
from .reference import Reference, ReferencePass
from .zeek import Zeek


@dataclass(frozen=True)
class Recipe:
    trace: Path
    # None leaves the trace's addresses as they are.
    factor: int | None = None
    key: int = 0
    concatenate: bool = False
    site: Site | None = None
    scripts: tuple[str, ...] = ()
    expect: int | None = None
    mtu: int | None = None


@dataclass(frozen=True)
class Workload:
    amplifier: Amplifier
    # What the cluster must be told is local.
    site: Site | None
    expected: int
    # Content gaps that lie in the trace itself.
    expected_gaps: int = 0


@dataclass(frozen=True)
class KnownSeed:
    """A seed and what one copy of it raises."""

    recipe: Recipe
    seed: Seed
    site: Site | None
    reference: Reference

    def workload(self, factor: int | None) -> Workload:
        recipe, copies = self.recipe, factor or 1
        mapping = Mapping(self.seed, copies, self.reference.site if factor else None, recipe.key)
        expected = self.reference.alarms * copies
        if recipe.expect is not None:
            expected = recipe.expect * copies // (recipe.factor or 1)
        return Workload(
            Amplifier(self.seed, mapping, copies, recipe.concatenate),
            mapping.site if factor else self.site,
            expected,
            self.reference.content_gaps * copies,
        )


def study_seed(zeek: Zeek, recipe: Recipe, scratch: Path, count_gaps: bool = True) -> KnownSeed:
    manifest = manifest_of(recipe.trace)
    name, frames = display_name(recipe.trace), read_frames(recipe.trace)
    seed = load_seed(name, frames, scratch / "seed.pcap", recipe.mtu)
    if manifest and manifest.packets != len(seed) and SEGMENTED not in seed.remarks:
        manifest = None
    site = recipe.site or (manifest.site if manifest else None)
    must_look = count_gaps or recipe.scripts or recipe.site
    if manifest and manifest.expected_alarms is not None and not must_look:
        return KnownSeed(recipe, seed, site, Reference(manifest.expected_alarms, manifest.site, 0))
    with ReferencePass(zeek, site, recipe.scripts, scratch) as reference_pass:
        reference_pass.read(seed.pcap)
        return KnownSeed(recipe, seed, site, reference_pass.result())


def prepare_workload(zeek: Zeek, recipe: Recipe, scratch: Path) -> Workload:
    return study_seed(zeek, recipe, scratch, count_gaps=False).workload(recipe.factor)
