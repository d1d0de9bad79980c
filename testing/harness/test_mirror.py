"""zeek-muster mirror, and --mtu."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.layers.inet import IP, TCP, UDP, defragment
from scapy.layers.inet6 import IPv6, defragment6
from scapy.layers.l2 import Dot1Q, Ether

from support import TRACES, muster
from support.logs import clustered
from support.traffic import SERVER, remote
from zeek_muster.capture.packet import Packet
from zeek_muster.capture.reader import read_frames
from zeek_muster.capture.resize import fitted
from zeek_muster.traffic.mirror import mirror
from zeek_muster.traffic.synth import Trace, http_reply, http_request

FEEDS = ["rspan", "gre", "erspan1", "erspan2", "erspan3", "vxlan"]
ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")


@pytest.mark.soak
def test_every_feed_gives_the_same_alarms_on_four_workers(zeek, tmp_path):
    """Each feed, whole and fragmented, carries its own attackers in one trace."""
    combined, expected = Trace(), Counter()
    for case, (feed, mtu) in enumerate((feed, mtu) for feed in FEEDS for mtu in (9000, 576)):
        trace, scanner = Trace(), remote(100 * case + 99)
        for number in range(100 * case, 100 * case + 8):
            connection = trace.connection(400 * case, remote(number), SERVER, 80).open()
            connection.request(http_request(b"/%s/.env" % (b"a" * 900))).reply(
                http_reply(404)
            ).close()
            expected[remote(number), SERVER] += 1
        for port in range(30):
            trace.probe(400 * case + port * 0.01, scanner, SERVER, 1 + port, "refused")
        expected[scanner, SERVER] += 1
        out = tmp_path / f"{case}.pcap"
        done = muster(
            "mirror", trace.write(tmp_path / "in.pcap"), "--feed", feed, "--mtu", mtu, "-o", out
        )
        assert ("were over the MTU" in done.stdout) == (mtu == 576)
        assert max(len(packet.data) for packet in read_frames(out)) <= mtu + 18
        combined.extend(read_frames(out))
    logs = clustered(tmp_path, combined)
    assert Counter((alarm["src"], alarm["dst"]) for alarm in logs.alarms) == expected
    assert len({alarm["node"] for alarm in logs.alarms if alarm["uri"] != "-"}) == 4


def test_rspan_replaces_the_vlan_id_and_keeps_the_priority():
    inner = IP(src=remote(0), dst=SERVER) / TCP()
    frames = [ETHER / inner, ETHER / Dot1Q(vlan=5, prio=3) / inner]
    packets = mirror([Packet(0, bytes(frame)) for frame in frames], "rspan", 99, None, Counter())
    assert [p.data for p in packets] == [
        bytes(ETHER / Dot1Q(vlan=99, prio=n) / inner) for n in (0, 3)
    ]


def test_a_mirrored_trace_keeps_its_manifest(zeek, tmp_path):
    muster(
        "amplify",
        TRACES / "address-scan.pcap",
        "--networks",
        TRACES / "networks.cfg",
        "--factor",
        3,
        "-o",
        tmp_path / "3.pcap",
    )
    muster(
        "mirror", tmp_path / "3.pcap", "--feed", "erspan3", "--mtu", 68, "-o", tmp_path / "m.pcap"
    )
    assert "found 3 of 3" in muster("run", tmp_path / "m.pcap", "--out", tmp_path / "out").stdout


@pytest.mark.parametrize(
    "network",
    [IP(src=remote(0), dst=SERVER), IPv6(src="2001:db8::1", dst="2001:db8::2")],
    ids=["4", "6"],
)
@settings(max_examples=25)
@given(st.integers(1, 9000), st.integers(200, 1500), st.integers(0, 2**32 - 1))
def test_oversized_packets_are_split_without_loss(network, size, mtu, sequence):
    payload = bytes(n % 251 for n in range(size))

    def pieces(transport):
        frame = Packet(0, bytes(ETHER / network / transport / payload))
        split = [packet.data for packet in fitted([frame], mtu, Counter())]
        assert max(map(len, split)) <= mtu + 14
        return [Ether(data).payload for data in split]

    done = 0
    for piece in pieces(TCP(seq=sequence, flags="FA", dport=9)):
        data = payload[done : done + len(piece[TCP].payload)]
        header = TCP(seq=(sequence + done) % 2**32, dport=9)
        done += len(data)
        header.flags = "FA" if done == size else "A"
        assert bytes(piece[TCP]) == bytes(network / header / data)[len(network) :]
    assert done == size

    fragments = pieces(UDP(sport=9, dport=9))
    if len(fragments) > 1:
        fragments = (
            defragment(fragments) if IP in network else [IPv6(bytes(defragment6(fragments)))]
        )
    assert [bytes(each[UDP].payload) for each in fragments] == [payload]
