"""What scripts add to Zeek on each mix: CPU as a ratio, and statements for each connection.

All subjects and Zeek alone share one core at the same time, so the machine's noise hits them alike.
Start-up is left out. The statements are Zeek's coverage counts, which no load changes.

    python -m benchmarks.cost [--mix NAME]... [--seed N] [--lines N] [SUBJECT...]

A subject is what to load, with commas between its parts. --lines lists the busiest statements.
"""

from __future__ import annotations

import argparse
import os
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from zeek_muster.cluster.zeek import find_zeek

from . import mixes
from .measure import BUDGET, PROJECT, Figure
from .revisions import source_trees

Subject = Sequence[str | Path]

_SITE = """redef Site::private_address_space_is_local = F;
redef Site::local_nets += {{ {network} }};
@ifdef ( Muster::exemption_files )
redef Muster::exemption_files += {{ "{exemptions}" }};
@endif
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    # By their place and text.
    statements: Counter[str]

    def __sub__(self, other: Cost) -> Cost:
        return Cost(self.seconds - other.seconds, self.statements - other.statements)

    def per_connection(self, mix: str) -> float:
        return round(sum(self.statements.values()) / mixes.MIXES[mix], 1)


def write_site(scratch: Path) -> Path:
    exemptions = scratch / "exempt"
    exemptions.write_text("".join(f"203.0.113.{n}\t-\t-\t-\t-\tours\n" for n in range(1, 51)))
    site = scratch / "site.zeek"
    site.write_text(_SITE.format(network=mixes.LOCAL_NET, exemptions=exemptions))
    return site


def _statements(coverage: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in coverage.read_text(errors="replace").splitlines():
        times, place, text = [*line.split("\t"), "", "@"][:3]
        if times.isdigit() and "/share/zeek/base/" not in place and not text.startswith("@"):
            counts[f"{place.split('/scripts/')[-1]}  {text[:70]}"] += int(times)
    return counts


def _side_by_side(trace: Path, subjects: Sequence[Subject], pinned: bool) -> list[Cost]:
    core = ["taskset", "-c", str(max(os.sched_getaffinity(0)))] * pinned
    # ZAM counts no statements.
    env = {name: value for name, value in os.environ.items() if name != "ZEEK_ZAM"}
    env["ZEEK_PROFILER_FILE"] = "statements"
    site, runs, costs = write_site(trace.parent), [], []
    for subject in subjects:
        home = Path(mkdtemp(dir=trace.parent))
        command = [*core, find_zeek().binary, "-C", "-r", trace, *subject, site]
        with (home / "stderr").open("w") as errors:
            runs.append(
                (subprocess.Popen([*map(str, command)], cwd=home, env=env, stderr=errors), home)
            )
    for child, home in runs:
        _, child.returncode, used = os.wait4(child.pid, 0)
        said = (home / "stderr").read_text(errors="replace")
        if child.returncode or "error" in said:
            raise RuntimeError(f"Zeek failed: {said[:1000]}")
        costs.append(Cost(used.ru_utime + used.ru_stime, _statements(home / "statements")))
    return costs


def measure(
    scratch: Path, mix: str, subjects: Sequence[Subject], seed: int = 1, pinned: bool = True
) -> list[Cost]:
    start_up, whole = (
        _side_by_side(mixes.write(scratch / "trace", mix, size, seed), subjects, pinned)
        for size in (0, mixes.MIXES[mix])
    )
    return [each - start for each, start in zip(whole, start_up)]


def run(scratch: Path) -> Iterator[Figure]:
    subjects: dict[str, Subject] = {
        name: [root / "scripts"] for name, root in source_trees(scratch).items()
    }
    subjects["with quiet-scans"] = [PROJECT / "scripts", PROJECT / "scripts/quiet-scans"]
    subjects["the sketch"] = [PROJECT / "benchmarks/sketch.zeek"]
    if peer := os.environ.get("SIMPLE_SCAN"):
        subjects["bro-simple-scan"] = [Path(each).resolve() for each in peer.split()]
    for mix in mixes.MIXES:
        bare, *costs = measure(scratch, mix, [[], *subjects.values()])
        limit = BUDGET["statements"][mix]
        yield Figure(f"{mix}: statements", costs[0].per_connection(mix), at_most=limit)
        for name, cost in zip(subjects, costs):
            yield Figure(f"  CPU ratio, {name}", cost.seconds / bare.seconds)


def _main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--mix", action="append", choices=mixes.MIXES)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lines", type=int, default=0)
    parser.add_argument("subjects", nargs="*", default=[str(PROJECT / "scripts")])
    options = parser.parse_args()
    subjects = [
        [Path(part).resolve() if Path(part).exists() else part for part in subject.split(",")]
        for subject in options.subjects
    ]
    print("mix     ratio  statements  subject")
    for mix in options.mix or mixes.MIXES:
        with TemporaryDirectory() as scratch:
            bare, *costs = measure(Path(scratch), mix, [[], *subjects], options.seed)
        for name, cost in zip(options.subjects, costs):
            ratio = cost.seconds / bare.seconds
            print(f"{mix:7} {ratio:5.2f}  {cost.per_connection(mix):10.1f}  {name}", flush=True)
            for statement, times in cost.statements.most_common(options.lines):
                print(f"    {times / mixes.MIXES[mix]:6.2f}  {statement}")


if __name__ == "__main__":
    _main()
