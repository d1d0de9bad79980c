"""Twenty scanners hidden in forged SYNs, 5,000 a second, from sources that send one or two."""

import os
import re
import subprocess
from ipaddress import ip_network
from pathlib import Path

import pytest

from support import SCRIPTS, TRACES, muster
from support.costs import NO_TRAFFIC_LOGS, peak_mib
from support.logs import Logs
from support.traffic import SERVER, remote
from zeek_muster.cluster.zeek import write_settings
from zeek_muster.config.networks import Site
from zeek_muster.traffic.synth import Trace

RATE = 5000
SCANNERS = sorted(f"198.51.100.{number}" for number in range(1, 21))


def flood(directory, seconds):
    """Each scanner spreads 30 probes over the whole time."""
    second, scans = Trace(), Trace()
    for number in range(RATE):
        source = number if number < RATE * 2 // 3 else number - RATE // 2
        second.probe(number / RATE, remote(source), SERVER, 1 + number)
    for index, scanner in enumerate(SCANNERS):
        for port in range(30):
            scans.probe((port + index / 20) * seconds / 30, scanner, SERVER, 1 + port)
    forged, merged = directory / "forged.pcap", directory / f"flood-{seconds}.pcap"
    options = ["--factor", seconds, "--concatenate", "--networks", TRACES / "networks.cfg"]
    done = muster("amplify", second.write(directory / "1.pcap"), *options, "-o", forged, "--force")
    assert done.returncode == 0, done.stderr
    command = [
        "mergecap",
        "-F",
        "pcap",
        "-w",
        merged,
        forged,
        scans.write(directory / "scans.pcap"),
    ]
    subprocess.run(command, check=True)
    forged.unlink()
    return merged


def peak_memory(zeek, directory, pcap, *scripts):
    settings = write_settings(directory.parent / "site.zeek", Site((ip_network("192.0.2.0/24"),)))
    return peak_mib(zeek, directory, pcap, *scripts, settings)


def node_peaks(live):
    """In MiB. A node's own figure would start at the peak of pytest, its parent."""
    peaks = {}
    for name, child in live.cluster.children.items():
        status = Path(f"/proc/{child.pid}/status").read_text()
        peaks[name] = int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) / 1024
    return peaks


def compiled_code(zeek, directory):
    """What ZAM takes to compile Muster, before any traffic."""
    if "ZEEK_ZAM" not in os.environ:
        return 0
    quiet = TRACES / "innocent.pcap"
    with_muster = peak_memory(zeek, directory / "quiet", quiet, SCRIPTS)
    return with_muster - peak_memory(zeek, directory / "quiet-bare", quiet)


@pytest.mark.parametrize("durations", [(40,), pytest.param((200, 2000), marks=pytest.mark.soak)])
def test_standalone(zeek, need, tmp_path, durations):
    need("mergecap")
    added, compiled = [], compiled_code(zeek, tmp_path)
    for seconds in durations:
        pcap = flood(tmp_path, seconds)
        # Zeek's own peak creeps up over a long flood.
        bare = peak_memory(zeek, tmp_path / f"bare-{seconds}", pcap) + compiled
        added.append(peak_memory(zeek, tmp_path / str(seconds), pcap, SCRIPTS) - bare)
        assert sorted(n["src"] for n in Logs(tmp_path / str(seconds)).notices()) == SCANNERS
        print(f"{seconds * RATE:,} SYNs: {added[-1]:.0f} MiB over Zeek's {bare:.0f}")
    assert max(added) <= 150
    assert added[-1] <= added[0] * 1.05


@pytest.mark.soak
@pytest.mark.parametrize("seconds", [200, 2000])
def test_cluster(lab, need, tmp_path, backend, seconds):
    need("mergecap")
    pcap = flood(tmp_path, seconds)
    live = lab(backend, script=NO_TRAFFIC_LOGS)
    live.settle()
    before = node_peaks(live)
    assert live.start_sending(pcap, RATE).wait(2 * seconds + 60) == 0
    live.wait_for_alarms(len(SCANNERS))
    live.settle()
    after = node_peaks(live)
    assert sorted(notice["src"] for notice in live.finish().notices()) == SCANNERS
    for name, peak in sorted(after.items()):
        grown = peak - before[name]
        print(f"{name}: grew by {grown:.0f} MiB, Zeek's own connections included")
        assert grown <= 200
