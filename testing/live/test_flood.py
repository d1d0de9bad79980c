"""Twenty scanners hidden in forged SYNs, 5,000 a second, from sources that send one or two."""

import os
import subprocess
from ipaddress import ip_network

import pytest

from support import SCRIPTS, TRACES, muster
from support.logs import Logs
from support.traffic import SERVER, remote
from zeek_muster.cluster.zeek import write_settings
from zeek_muster.config.networks import Site
from zeek_muster.traffic.synth import Trace

RATE = 5000
SCANNERS = sorted(f"198.51.100.{number}" for number in range(1, 21))
MIB = 1 << 20

# Only to save disk and time: it holds no state.
NO_CONN_LOG = "event zeek_init() { Log::disable_stream(Conn::LOG); }"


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
    directory.mkdir()
    settings = write_settings(directory / "site.zeek", Site((ip_network("192.0.2.0/24"),)))
    command = [zeek.binary, "-r", pcap, *scripts, settings, "-e", NO_CONN_LOG]
    with subprocess.Popen(command, cwd=directory) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024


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
    added = []
    for seconds in durations:
        pcap = flood(tmp_path, seconds)
        if not added:
            bare = peak_memory(zeek, tmp_path / "bare", pcap) + compiled_code(zeek, tmp_path)
        added.append(peak_memory(zeek, tmp_path / str(seconds), pcap, SCRIPTS) - bare)
        assert sorted(n["src"] for n in Logs(tmp_path / str(seconds)).notices()) == SCANNERS
        print(f"{seconds * RATE:,} SYNs: {added[-1] // MIB} MiB over Zeek's {bare // MIB}")
    assert max(added) <= 150 * MIB
    assert added[-1] <= added[0] * 1.05


@pytest.mark.soak
@pytest.mark.parametrize("seconds", [200, 2000])
def test_cluster(lab, need, tmp_path, backend, seconds):
    need("mergecap")
    pcap = flood(tmp_path, seconds)
    live = lab(backend, script=NO_CONN_LOG)
    before = live.settle()
    assert live.start_sending(pcap, RATE).wait(2 * seconds + 60) == 0
    live.wait_for_alarms(len(SCANNERS))
    after = live.settle()
    assert sorted(notice["src"] for notice in live.finish().notices()) == SCANNERS
    for name, node in sorted(after.nodes.items()):
        grown = node.memory_bytes - before.nodes[name].memory_bytes
        print(f"{name}: grew by {grown // MIB} MiB, Zeek's own connections included")
        assert grown <= 200 * MIB
