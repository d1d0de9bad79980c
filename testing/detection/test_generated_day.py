"""A /16's generated day at the default caps: slow scanners are found, and no innocent host."""

import re
import tempfile
from pathlib import Path

import pytest

from support.costs import NO_TRAFFIC_LOGS
from support.logs import Logs, standalone
from zeek_muster.capture.reader import read_frames
from zeek_muster.cluster.replay import Shape, replay
from zeek_muster.cluster.workload import Workload
from zeek_muster.networks import Site
from zeek_muster.traffic.amplify import Amplifier
from zeek_muster.traffic.day import LOCAL_NET, write_day
from zeek_muster.traffic.mapping import Mapping
from zeek_muster.traffic.seed import load_seed

pytestmark = pytest.mark.soak

# Unlike get_proc_stats(), this peak does not start at that of the process that started Zeek.
SCRIPT = f"""{NO_TRAFFIC_LOGS}
redef Site::local_nets += {{ {LOCAL_NET} }};
event zeek_done() &priority=-1000
    {{ piped_exec(fmt("grep VmHWM /proc/%d/status", getpid()), ""); }}
"""


def generated(directory, **options):
    pcap = Path(tempfile.mkdtemp(dir=directory)) / "day.pcap"
    with pcap.open("wb") as stream:
        return pcap, write_day(stream, **options)


def in_cluster(zeek, parent, pcap, backend):
    """Not by `zeek-muster run`: where caps are reached, a cluster may find more than one Zeek."""
    out = Path(tempfile.mkdtemp(dir=parent))
    (out / "test.zeek").write_text(SCRIPT)
    seed = load_seed(pcap.name, read_frames(pcap), out / "seed.pcap")
    workload = Workload(Amplifier(seed, Mapping(seed, 1, None), 1), Site((LOCAL_NET,)), 0)
    shape, scripts = Shape(4, 2, backend), (str(out / "test.zeek"),)
    outcome = replay(zeek, workload, shape, scripts, out, out, lambda *_: None)
    for copy in out.glob("*.pcap"):
        copy.unlink()
    logs = Logs(out)
    assert outcome.settled and not logs.complaints
    logs.output = (out / "nodes.txt").read_text()
    return logs


def judged_peaks(zeek, parent, pcap, day, layout):
    """The most MiB that each node took, if the day is judged right."""
    if layout == "standalone":
        logs = standalone(zeek, parent, pcap, SCRIPT)
    else:
        logs = in_cluster(zeek, parent, pcap, layout)
    score = day.score(logs.alarms)
    print(f"{len(score.found)} hourly scanners and {len(score.noise):,} background sources")
    assert {host: day.innocent.get(host, "forged") for host in score.accused} == {}
    assert score.campaigns == 0
    assert len(score.found) >= 95
    peaks = re.findall(r"^(.*)VmHWM:\s+(\d+) kB", logs.output, re.MULTILINE)
    assert len(peaks) == (1 if layout == "standalone" else 8)
    return {node: int(kib) / 1024 for node, kib in peaks}


def test_a_small_day(zeek, tmp_path):
    pcap, day = generated(tmp_path, scale=0.02, forged_syns=10_000)
    assert judged_peaks(zeek, tmp_path, pcap, day, "standalone")


@pytest.fixture(scope="module")
def full_days(tmp_path_factory):
    directory = tmp_path_factory.mktemp("days")
    days = [generated(directory, forged_syns=syns) for syns in (0, 1_000_000)]
    yield days
    for pcap, _ in days:
        pcap.unlink()


@pytest.mark.soak
@pytest.mark.parametrize("layout", ["standalone", "broker", "zeromq"])
def test_a_full_day_with_and_without_a_million_forged_syns(zeek, tmp_path, full_days, layout):
    calm, flooded = (judged_peaks(zeek, tmp_path, *each, layout) for each in full_days)
    added = {node: round(flooded[node] - calm[node]) for node in calm}
    print(f"the flood adds these MiB: {added}")
    assert max(added.values()) <= 150
