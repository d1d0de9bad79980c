"""`zeek-muster try` on the conn.log of the border mix, repeated, and on an access log."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from zeek_muster.cluster.zeek import find_zeek

from . import mixes
from .access_logs import ordinary_line
from .measure import Figure

# ROWS=5000000 is the full size, which takes some minutes.
_ROWS = int(os.environ.get("ROWS", 500_000))
_MIX_ROWS, _MIX_SECONDS = 25_000, 50


def _try(log: Path) -> tuple[float, float]:
    """CPU seconds of the command and its Zeek, and the MiB of the larger."""
    command = [sys.executable, "-m", "zeek_muster", "try", "--no-site", "--local", mixes.LOCAL_NET]
    with subprocess.Popen(
        [*command, log], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        _, status, used = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"try has failed on {log}")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def _write_conn_log(path: Path, sample: list[str], rows: int) -> Path:
    body = [line.split("\t", 1) for line in sample if not line.startswith("#")]
    with path.open("w") as stream:
        stream.writelines(line for line in sample if line.startswith("#"))
        for number in range(rows):
            ts, rest = body[number % len(body)]
            stream.write(f"{float(ts) + number // len(body) * _MIX_SECONDS:.6f}\t{rest}")
    return path


def run(scratch: Path) -> Iterator[Figure]:
    pcap = mixes.write(scratch / "border.pcap", "border", _MIX_ROWS)
    subprocess.run([find_zeek().binary, "-Cr", pcap], cwd=scratch, check=True)
    sample = (scratch / "conn.log").read_text().splitlines(keepends=True)
    small, _ = _try(_write_conn_log(scratch / "small.log", sample, _ROWS // 10))
    large, memory = _try(_write_conn_log(scratch / "large.log", sample, _ROWS))
    yield Figure(f"rows of conn.log per CPU-second, of {_ROWS:,}", _ROWS / large, at_least=20_000)
    yield Figure("a row's cost, over that in a tenth as many", large / small / 10, at_most=1.1)
    yield Figure("MiB of its largest process", memory, at_most=1024)
    with (scratch / "access.log").open("w") as stream:
        stream.writelines(ordinary_line(n, "01/Jun/2026:10:00:00 +0000") for n in range(200_000))
    seconds, _ = _try(scratch / "access.log")
    yield Figure("lines of an access log per CPU-second", 200_000 / seconds, at_least=10_000)
