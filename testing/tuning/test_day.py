"""The generated day is what its truth says."""

import io
import struct
from collections import Counter
from socket import inet_ntoa

from zeek_muster.traffic.day import write_day

SCALE = 0.002


def generated(**options):
    """The day, and each packet's time and frame."""
    stream = io.BytesIO()
    day, packets = write_day(stream, scale=SCALE, **options), []
    stream.seek(24)
    while header := stream.read(16):
        *time, size, _ = struct.unpack("<4I", header)
        packets.append((time, stream.read(size)))
    return day, packets


def source(packet):
    return inet_ntoa(packet[1][26:30])


def test_the_truth_names_every_sender_and_a_flood_changes_nothing_else():
    (day, packets), (same_day, flooded) = generated(), generated(forged_syns=6000)
    known = {*day.planted, *day.noise, *day.innocent}
    assert len(known) == len(day.planted) + len(day.noise) + len(day.innocent)
    senders = Counter(map(source, packets))
    assert set(senders) - known == {"0.0.0.0"}
    assert len(day.planted) == 100 and all(senders[each] >= 20 for each in day.planted)
    assert sum(probes <= 3 for probes in day.noise.values()) > 0.7 * len(day.noise) > 0

    assert same_day == day
    assert [each for each in flooded if source(each) in senders] == packets
    assert len(flooded) == len(packets) + 6000
    assert flooded == sorted(flooded, key=lambda packet: packet[0])


def test_a_score_tells_scanners_noise_and_mistakes_apart():
    day = write_day(io.BytesIO(), seed=2, scale=SCALE)
    planted, noise, innocent = (next(iter(each)) for each in vars(day).values())
    alarms = [
        {"src": src, "note": "Muster::Port_Scan"} for src in (planted, noise, innocent, "::1")
    ]
    score = day.score([*alarms, {"src": noise, "note": "Muster::Distributed_Scan"}])
    assert (score.found, score.noise, score.accused) == ({planted}, {noise}, {innocent, "::1"})
    assert score.campaigns == 1
