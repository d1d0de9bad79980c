"""Real captures of many formats and link types, with Zeek and tshark as the oracles."""

import subprocess

import pytest

from support import shared_files
from support.copies import amplified
from zeek_muster.capture.packet import write_pcap
from zeek_muster.capture.reader import read_frames
from zeek_muster.zeek_logs import read_log

CHECKED = ("ip", "tcp", "udp")
BAD = " || ".join(f"{name}.checksum.status == 0" for name in (*CHECKED, "icmp", "icmpv6", "gre"))


def bad_checksums(pcap):
    options = [f"-o{name}.check_checksum:TRUE" for name in CHECKED]
    return len(subprocess.check_output(["tshark", "-nr", pcap, *options, "-Y", BAD]).splitlines())


def counts(zeek, pcap, home):
    """Rows of conn.log and http.log, or None if Zeek cannot read the file."""
    home.mkdir()
    protocols = [f"base/protocols/{name}" for name in ("conn", "http", "tunnels")]
    command = [zeek.binary, "-bCr", pcap, *protocols, "base/frameworks/tunnels"]
    if subprocess.run(command, cwd=home, capture_output=True).returncode:
        return None
    return [len(list(read_log(home / name))) for name in ("conn.log", "http.log")]


@pytest.mark.parametrize("name", shared_files("captures/*"))
def test_seven_copies_are_seven_times_the_traffic(zeek, shared, need, tmp_path, name):
    need("tshark")
    seed, pcap = list(read_frames(shared / name)), tmp_path / "copies.pcap"
    (copies,), _ = amplified(seed, 7)
    assert len(copies) == 7 * len(seed)
    with pcap.open("wb") as stream:
        write_pcap(stream, copies)
    bad = bad_checksums(pcap)
    assert bad == 0 or bad <= 7 * bad_checksums(shared / name)
    once, sevenfold = (
        counts(zeek, shared / name, tmp_path / "1"),
        counts(zeek, pcap, tmp_path / "7"),
    )
    assert sevenfold == [7 * rows for rows in once] if once else sevenfold[0] > 0
