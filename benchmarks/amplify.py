"""amplify against tcprewrite, cp and Zeek, and how it scales. Needs 6 GB of disk."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from zeek_muster.cluster.namespace import find_tool
from zeek_muster.cluster.zeek import find_zeek, packaged

from .measure import Figure

_PUBLIC_SEED = packaged("bin").parents[1] / "shared/data/captures/zeek-http-bro.org.pcap"
_LAUNCHER = packaged("bin") / "zeek-muster"
_FACTOR, _TURNS = 3200, 10


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def _cost(*command: object, home: Path, piped: bool = False) -> Cost:
    os.sync()
    began = time.monotonic()
    output = subprocess.PIPE if piped else subprocess.DEVNULL
    words = list(map(str, command))
    with subprocess.Popen(words, cwd=home, stdout=output, stderr=subprocess.DEVNULL) as process:
        if piped:
            subprocess.run(["cat"], stdin=process.stdout, stdout=subprocess.DEVNULL, check=True)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(words)} failed")
    return Cost(time.monotonic() - began, usage.ru_maxrss / 1024)


def run(scratch: Path) -> Iterator[Figure]:
    # Some containers set this, and every run would then compile the harness afresh.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    def command(seed: Path, factor: int) -> list[object]:
        return [sys.executable, _LAUNCHER, "amplify", seed, "--factor", factor, "--force", "-o"]

    def amplify(seed: Path, factor: int, out: str) -> Cost:
        return _cost(*command(seed, factor), out, home=scratch, piped=out == "-")

    def to_file(*words: object) -> Cost:
        (scratch / "out.pcap").unlink(missing_ok=True)
        return _cost(*words, "out.pcap", home=scratch)

    seed = _PUBLIC_SEED if _PUBLIC_SEED.exists() else packaged("traces") / "paper.pcap"
    amplify(seed, _FACTOR, "big.pcap")
    # In turns, since the speed of a machine drifts.
    turns = [
        (
            to_file(*command(seed, _FACTOR)),
            to_file("cp", "--reflink=never", "big.pcap"),
        )
        for _ in range(_TURNS)
    ]
    ours, copy = map(min, zip(*turns))
    tcprewrite = find_tool("tcprewrite", "tcpreplay")
    theirs = min(
        to_file(tcprewrite, "--seed=1", "--fixcsum", "-i", "big.pcap", "-o") for _ in range(3)
    )
    (scratch / "out.pcap").unlink()
    yield Figure(f"{seed.name} x {_FACTOR:,}: seconds", ours.seconds)
    yield Figure("  times as fast as tcprewrite", theirs.seconds / ours.seconds, at_least=1.5)
    yield Figure("  times the time of cp", ours.seconds / copy.seconds, at_most=1.5)
    yield Figure("  MiB", ours.mebibytes, at_most=300)

    once, tenfold = amplify(seed, _FACTOR, "-"), amplify(seed, 10 * _FACTOR, "-")
    yield Figure(
        "ten times the factor, to a pipe: time", tenfold.seconds / once.seconds, at_most=11
    )
    yield Figure("  memory", tenfold.mebibytes / once.mebibytes, at_most=1.1)

    scan = packaged("traces") / "port-scan.pcap"
    amplify(scan, 200, "small.pcap")
    reading = _cost(find_zeek().binary, "-r", "small.pcap", home=scratch).seconds / 200
    writing = amplify(scan, 20_000, "-").seconds / 20_000
    yield Figure("small packets to a pipe: times Zeek's rate", reading / writing, at_least=10)

    amplify(seed, 2000, "big.pcap")
    size = (scratch / "big.pcap").stat().st_size / 1e9
    large = amplify(scratch / "big.pcap", 2, "-")
    yield Figure(
        f"a seed of {size:.1f} GB x 2: seconds, with Zeek's count of its alarms", large.seconds
    )
