"""Amplifies in this process."""

import tempfile
from contextlib import ExitStack
from ipaddress import ip_network
from pathlib import Path

from zeek_muster.capture.packet import file_header
from zeek_muster.capture.reader import read_frames
from zeek_muster.config.networks import Site
from zeek_muster.traffic.amplify import Amplifier
from zeek_muster.traffic.mapping import Mapping
from zeek_muster.traffic.seed import load_seed

SITE = Site(
    local=(ip_network("192.0.2.0/24"), ip_network("2001:db8:2::/48")),
    dark=(ip_network("192.0.2.192/26"),),
)


def frames_in(content):
    """A file with a header alone has none."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        return (
            [] if content in map(file_header, (False, True)) else list(read_frames(Path(file.name)))
        )


def amplified(packets, factor, key=0, concatenate=False, workers=1):
    """The packets of each worker's file, and the mapping."""
    with tempfile.TemporaryDirectory() as scratch:
        pcap = Path(scratch) / "seed.pcap"
        seed = load_seed("test", packets, pcap)
        mapping = Mapping(seed, factor, SITE, key)
        files = [Path(scratch) / f"{number}.pcap" for number in range(workers)]
        with ExitStack() as stack:
            streams = [stack.enter_context(file.open("wb")) for file in files]
            Amplifier(seed, mapping, factor, concatenate).write(streams, lambda _: None)
        return [frames_in(file.read_bytes()) for file in files], mapping
