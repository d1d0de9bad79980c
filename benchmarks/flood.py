"""What a million forged SYNs in the generated day cost a standalone Zeek in memory and alarms."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from zeek_muster.cluster.zeek import find_zeek, write_settings

from .day import JudgedDay
from .measure import Figure, side_by_side
from .network import SITE
from .revisions import BASELINE, CURRENT, source_trees

_FORGED_SYNS = 1_000_000

# Unlike get_proc_stats(), this peak does not start at that of the process that started Zeek.
_METER = """event zeek_done() &priority=-1000
    { piped_exec(fmt("grep VmHWM /proc/%d/status >peak", getpid()), ""); }"""


def _peaks(pcap: Path, day: JudgedDay, variants: dict[str, list[str]]) -> dict[str, float]:
    peaks = {}

    def check(name: str, logs: Path) -> None:
        day.check(name, logs)
        peaks[name] = int((logs / "peak").read_text().split()[1]) / 1024

    side_by_side(find_zeek(), pcap, variants, check)
    return peaks


def run(scratch: Path) -> Iterator[Figure]:
    pcap, settings = scratch / "day.pcap", str(write_settings(scratch / "settings.zeek", SITE))
    trees = source_trees(scratch).items()
    variants = {name: [str(root / "scripts"), settings, "-e", _METER] for name, root in trees}
    calm = _peaks(pcap, JudgedDay(pcap), variants)
    day = JudgedDay(pcap, _FORGED_SYNS)
    added = {name: peak - calm[name] for name, peak in _peaks(pcap, day, variants).items()}
    what = "MiB that forged SYNs add to the generated day's peak"
    yield Figure(what, added[CURRENT], at_most=150, baseline=added.get(BASELINE))
    yield from day.figures()
