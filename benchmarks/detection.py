"""Zeek's CPU with Muster over Zeek's CPU without it.

Set SIMPLE_SCAN to the scripts of bro-is-darknet and bro-simple-scan, to measure that peer too.
"""

from __future__ import annotations

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from zeek_muster.capture.reader import read_frames
from zeek_muster.cluster.zeek import Zeek, find_zeek, packaged, write_settings
from zeek_muster.config.networks import Site, read_networks
from zeek_muster.stress.experiments.rulesets import load_rules, small_requests
from zeek_muster.traffic.amplify import Amplifier
from zeek_muster.traffic.mapping import Mapping
from zeek_muster.traffic.seed import load_seed
from zeek_muster.traffic.synth import Trace

from .measure import Figure, side_by_side

MUSTER = str(packaged("scripts"))
SITE = Site(read_networks(packaged("traces") / "networks.cfg"))

# Single runs vary by 0.01.
_RUNS = 5


def _amplified(pcap: Path, factor: int, scratch: Path) -> tuple[Path, str]:
    """The copies, and the script that says which of them are local."""
    seed = load_seed(pcap.name, read_frames(pcap), scratch / "seed.pcap")
    mapping, out = Mapping(seed, factor, SITE), scratch / f"{factor}-{pcap.name}"
    with out.open("wb") as stream:
        Amplifier(seed, mapping, factor).write([stream], lambda _: None)
    return out, str(write_settings(out.with_suffix(".zeek"), mapping.site))


def _scan(path: Path) -> Path:
    """One source probes 20 ports of 250 hosts in 100 s; every other probe is refused."""
    trace = Trace()
    for number in range(5000):
        target, outcome = f"192.0.2.{1 + number % 250}", "refused" if number % 2 else "silent"
        trace.probe(number * 0.02, "198.51.100.7", target, 1 + number // 250, outcome)
    return trace.write(path)


def _burst(path: Path) -> Path:
    """The dearest case: every probe is kept as evidence."""
    trace = Trace()
    for port in range(1, 301):
        trace.probe(port * 0.001, "198.51.100.7", "192.0.2.80", port, "refused")
    return trace.write(path)


def _index_speed_up(zeek: Zeek, scratch: Path) -> float:
    pcap, timer = (
        small_requests(rules_hit=True).write(scratch / "probes.pcap"),
        Path(__file__).parent / "rules.zeek",
    )
    command = [
        str(each) for each in (zeek.binary, "-r", pcap, MUSTER, load_rules(scratch, 794), timer)
    ]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=True)
    indexed, one_by_one, fast, slow = map(float, done.stdout.split(","))
    if not 0 < indexed == one_by_one:
        raise RuntimeError(f"the two methods found {indexed} and {one_by_one} matches")
    return slow / fast


def run(scratch: Path) -> Iterator[Figure]:
    zeek = find_zeek()

    def ratios(
        seed: Path, factor: int, runs: int = 1, /, **variants: list[str]
    ) -> dict[str, float]:
        pcap, site = _amplified(seed, factor, scratch)
        scripts = {name: [*loads, site] for name, loads in {"bare": [], **variants}.items()}
        seconds: dict[str, float] = defaultdict(float)
        for _ in range(runs):
            for name, cpu in side_by_side(zeek, pcap, scripts).items():
                seconds[name] += cpu
        pcap.unlink()
        return {name: seconds[name] / seconds["bare"] for name in variants}

    paper = ratios(packaged("traces") / "paper.pcap", 500, _RUNS, muster=[MUSTER])
    yield Figure("CPU ratio, paper-shaped seed x 500", paper["muster"], at_most=1.05)

    many = [MUSTER, str(load_rules(scratch, 10_000))]
    small = ratios(small_requests().write(scratch / "small.pcap"), 10, muster=[MUSTER], many=many)
    yield Figure("CPU ratio, 50,000 small requests", small["muster"], at_most=1.10)
    yield Figure(
        "CPU ratio, the same with 10,000 rules, loading included", small["many"], at_most=1.25
    )

    peer = {"peer": os.environ["SIMPLE_SCAN"].split()} if "SIMPLE_SCAN" in os.environ else {}
    scans = ratios(_scan(scratch / "scan.pcap"), 30, _RUNS, muster=[MUSTER], **peer)
    yield Figure("CPU ratio, 150,000 probes from 30 scanners", scans["muster"], at_most=1.15)
    if peer:
        yield Figure("CPU ratio of bro-simple-scan, the same probes", scans["peer"])

    bursts = ratios(_burst(scratch / "burst.pcap"), 100, muster=[MUSTER], **peer)
    yield Figure("CPU ratio, 100 port scans that end before their verdicts", bursts["muster"])
    if peer:
        yield Figure("CPU ratio of bro-simple-scan, the same scans", bursts["peer"])

    yield Figure(
        "794 rules: times faster than one by one", _index_speed_up(zeek, scratch), at_least=12
    )
