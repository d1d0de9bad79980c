"""Properties of amplified traffic, with scapy as the oracle."""

from collections import Counter, defaultdict
from ipaddress import ip_address, ip_network

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether

from support import TRACES
from support.copies import SITE, amplified
from zeek_muster.capture.packet import Packet
from zeek_muster.capture.reader import read_frames
from zeek_muster.traffic import schedule

RESERVED = [ip_network(net) for net in ("198.18.0.0/15", "240.0.0.0/4", "2001:db8::/32")]
MACS = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}

HOSTS4 = st.builds("{}.{}".format, st.sampled_from(["192.0.2", "203.0.113"]), st.integers(1, 254))
HOSTS6 = st.builds("2001:db8:{}::{}".format, st.integers(1, 3), st.integers(1, 4))
EXCHANGES = st.tuples(
    st.tuples(HOSTS4, HOSTS4) | st.tuples(HOSTS6, HOSTS6),
    st.sampled_from([TCP, UDP]),
    st.binary(max_size=40),
    st.integers(0, 10**7),
)


def network_layer(source, destination):
    return (IPv6 if ":" in source else IP)(src=source, dst=destination)


def build(source, destination, transport, port, payload):
    layers = network_layer(source, destination) / transport(sport=port, dport=9) / payload
    return bytes(Ether(**MACS) / layers)


def within(address, networks):
    return any(ip_address(address) in network for network in networks)


@settings(max_examples=40)
@given(
    st.lists(EXCHANGES, min_size=1, max_size=8), st.integers(1, 6), st.integers(0), st.booleans()
)
def test_copies_differ_in_addresses_and_checksums_alone(exchanges, factor, key, concatenate):
    seed = [
        Packet(10**18 + at, build(*ends, transport, 10000 + index, payload))
        for index, (ends, transport, payload, at) in enumerate(exchanges)
    ]
    (copies,), mapping = amplified(seed, factor, key, concatenate)

    assert len(copies) == factor * len(seed)
    assert [p.time_ns for p in copies] == sorted(p.time_ns for p in copies)
    origins, prefixes = defaultdict(set), defaultdict(set)
    for packet in copies:
        ip = Ether(packet.data).payload
        ends, transport, payload, _ = exchanges[ip.sport - 10000]
        assert packet.data == build(ip.src, ip.dst, transport, ip.sport, payload)
        for old, new in zip(ends, (ip.src, ip.dst)):
            origins[new].add(old)
            assert within(new, RESERVED)
            assert within(new, mapping.site.local) == within(old, SITE.local)
            assert within(new, mapping.site.dark) == within(old, SITE.dark)
            if ":" in old:
                prefixes[ip_address(old).packed[:8]].add(ip_address(new).packed[:8])
    hosts = {host for ends, *_ in exchanges for host in ends}
    assert all(len(olds) == 1 for olds in origins.values())
    assert len(origins) == factor * len(hosts)
    assert all(len(news) == factor for news in prefixes.values())


@settings(max_examples=60)
@given(
    st.lists(st.integers(0, 50) | st.integers(0, 10**15), min_size=1, max_size=60),
    st.integers(1, 40),
    st.booleans(),
)
def test_the_schedule_holds_every_packet_once_and_in_order(times, factor, concatenate):
    times = np.array(sorted(times))
    delays = schedule.copy_delays(times, factor, concatenate)
    usual, schedule._WINDOW_PACKETS = schedule._WINDOW_PACKETS, 4
    try:
        rows = [row for window in schedule.windows(times, delays) for row in zip(*window)]
    finally:
        schedule._WINDOW_PACKETS = usual
    assert [time for time, *_ in rows] == sorted(time for time, *_ in rows)
    assert all(time == times[packet] + delays[copy] for time, packet, copy in rows)
    for copy in range(factor):
        assert [packet for _, packet, c in rows if c == copy] == list(range(len(times)))


def test_copies_are_interleaved_out_of_phase():
    seed = list(read_frames(TRACES / "paper.pcap"))
    (copies,), _ = amplified(seed, 10)
    starts = {}
    for packet in copies:
        if packet.data[34:][:4] == seed[0].data[34:38]:
            starts.setdefault(packet.data[26:30], packet.time_ns)
    assert len(set(starts.values())) == 10
    assert max(starts.values()) < seed[-1].time_ns


def test_sums_of_address_pairs_spread_as_pf_ring_needs():
    seed = [Packet(0, build("192.0.2.1", "203.0.113.1", TCP, 1, b""))]
    (copies,), _ = amplified(seed, 4000)
    sums = [sum(int.from_bytes(p.data[at : at + 4], "big") for at in (26, 30)) for p in copies]
    for workers in (2, 3, 4, 8):
        shares = Counter(total % 2**32 % workers for total in sums)
        assert min(shares[worker] for worker in range(workers)) > 0.85 * 4000 / workers


def test_the_seed_value_decides_the_bytes():
    seed = list(read_frames(TRACES / "innocent.pcap"))
    assert amplified(seed, 3, key=5)[0] == amplified(seed, 3, key=5)[0] != amplified(seed, 3)[0]


def test_a_table_of_addresses_changes_no_byte(monkeypatch):
    seed = list(read_frames(TRACES / "address-scan.pcap"))
    (with_table,), _ = amplified(seed, 5)
    monkeypatch.setattr("zeek_muster.traffic.mapping._MAX_TABLE_ENTRIES", 0)
    assert amplified(seed, 5)[0] == [with_table]


def test_both_directions_reach_one_worker():
    files, _ = amplified(read_frames(TRACES / "paper.pcap"), 6, workers=4)
    pairs = [{frozenset((p.data[26:30], p.data[30:34])) for p in file} for file in files]
    assert all(pairs)
    assert sum(map(len, pairs)) == len(set().union(*pairs)) == 6 * 7
