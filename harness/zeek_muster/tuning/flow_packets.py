"""The fewest packets in which Zeek sees a logged connection again. Payloads are zeros."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from ..capture import build
from ..capture.anatomy import ICMP, ICMPV6, TCP, UDP
from ..capture.build import ACK, FIN, PSH, RST, SYN
from ..capture.checksum import checksum_for
from .flow import Flow

# The other letters of a history remark on packets, and stand for none of their own. It does not
# say whether a FIN had the ACK flag, so it gets the innocent reading.
_FLAGS = {
    "S": SYN,
    "H": SYN | ACK,
    "A": ACK,
    "D": PSH | ACK,
    "F": FIN | ACK,
    "R": RST | ACK,
    "I": FIN | RST,
    "Q": SYN | FIN,
}

# For these types, conn.log has the type of the answer where others have their code.
_TWO_WAY = {
    ICMP: {0, 8, 9, 10, 13, 14, 15, 16, 17, 18},
    ICMPV6: {128, 129, 130, 131, 133, 134, 135, 136, 139, 140, 144, 145},
}

_MOST_PACKETS, _MOST_BYTES = 8, 1400
_GAP = 0.001
# Just under Zeek's timeouts, past which it would see two connections.
_LONGEST_TCP_PAUSE, _LONGEST_DATAGRAM_PAUSE = 290, 55


def _ends(flow: Flow, side: int) -> tuple[bytes, bytes]:
    """Side 0 is the originator."""
    return (flow.resp, flow.orig) if side else (flow.orig, flow.resp)


def _ports(flow: Flow, side: int) -> tuple[int, int]:
    return (flow.resp_port, flow.orig_port) if side else (flow.orig_port, flow.resp_port)


def _payload(flow: Flow, side: int, at_least: int = 0) -> bytes:
    return bytes(max(at_least, min(flow.resp_size if side else flow.orig_size, _MOST_BYTES)))


def _tcp_steps(flow: Flow) -> list[tuple[int, int]]:
    """The side and the flags of each packet."""
    if flow.flags is not None:
        return [(0, flow.flags)]
    letters = [letter for letter in dict.fromkeys(flow.history) if letter.upper() in _FLAGS]
    steps = [(int(letter.islower()), _FLAGS[letter.upper()]) for letter in letters]
    # A reset with the ACK flag would complete a half-open connection.
    if "A" not in letters:
        steps = [(0, RST) if step == (0, RST | ACK) else step for step in steps]
    # The ACK of the second FIN leaves no letter.
    if {"F", "f"} <= set(letters) and letters[-1] in "Ff":
        steps.append((1 - steps[-1][0], ACK))
    # Packets that left no letter had no flags, and came before any reply.
    for side, packets in enumerate((flow.orig_packets, flow.resp_packets)):
        if packets and all(sender != side for sender, _ in steps):
            steps.insert(0, (side, 0))
    return steps


def _with_repeats(flow: Flow, steps: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Before a connection is open, the packets that its history leaves out are retries."""
    repeated = list(steps)
    for side, packets in enumerate((flow.orig_packets, flow.resp_packets)):
        own = [step for step in steps if step[0] == side]
        if own and not own[0][1] & PSH:
            at = repeated.index(own[0])
            repeated[at:at] = own[:1] * (min(packets, _MOST_PACKETS) - len(own))
    return repeated


def _tcp(flow: Flow, number: int) -> Iterator[tuple[float, int, bytes]]:
    """A connection opens at its start and closes at its end."""
    is_open = "A" in flow.history and ("h" in flow.history or "D" in flow.history)
    steps = _tcp_steps(flow) if is_open else _with_repeats(flow, _tcp_steps(flow))
    closing = (index for index, (_, flags) in enumerate(steps) if flags & (FIN | RST))
    first_late = next(closing, len(steps) - (not is_open)) or len(steps)
    gap = min(_GAP, flow.seconds / max(len(steps), 1))
    pause = min(flow.seconds - gap * (len(steps) - 1), _LONGEST_TCP_PAUSE)
    first = number * 100_003
    following, segments = [first + 1, first + 1], {}
    for index, step in enumerate(steps):
        side, flags = step
        if step not in segments or flags == ACK:
            payload = _payload(flow, side, 1) if flags == PSH | ACK else b""
            acknowledged = following[1 - side] if flags & ACK else 0
            numbers = first if flags & SYN else following[side], acknowledged
            ends, ports = _ends(flow, side), _ports(flow, side)
            segments[step] = build.tcp_segment(*ends, ports, flags, numbers, payload)
            following[side] += len(payload) + (flags & (SYN | FIN) == FIN)
        yield index * gap + pause * (index >= first_late), side, segments[step]


def _datagram(flow: Flow, side: int) -> bytes:
    ends, ports = _ends(flow, side), _ports(flow, side)
    if flow.protocol == UDP:
        return build.udp_datagram(*ends, ports, _payload(flow, side))
    if flow.protocol not in _TWO_WAY:
        return _payload(flow, side, 20)
    code = 0 if ports[0] in _TWO_WAY[flow.protocol] else ports[1]
    # A message of zeros alone has no valid checksum but one.
    body = b"\0\0\0\1" + _payload(flow, side)
    message = build.icmp_message(*ends, flow.protocol, ports[0], body)
    # The code is the low byte of a word, so the checksum makes up for it by as much.
    checksum = checksum_for(code - int.from_bytes(message[2:4], "big"))
    return bytes((ports[0], code)) + checksum + message[4:]


def _datagrams(flow: Flow) -> Iterator[tuple[float, int, bytes]]:
    """The sides take turns. Only of a single exchange does the log tell when the reply came."""
    counts = flow.orig_packets, flow.resp_packets
    order = (1, 0) if flow.history.startswith(("^d", "d")) else (0, 1)
    turns = zip_longest(*([side] * min(counts[side], _MOST_PACKETS) for side in order))
    sides = [side for turn in turns for side in turn if side is not None]
    longest = _LONGEST_DATAGRAM_PAUSE if counts == (1, 1) else 1
    gap = min(flow.seconds / max(len(sides) - 1, 1), longest)
    for index, side in enumerate(sides):
        yield index * gap, side, _datagram(flow, side)


def timed_frames(flow: Flow, number: int) -> Iterator[tuple[int, bytes]]:
    """With their microseconds, in order. `number` keeps connections apart."""
    for seconds, side, data in _tcp(flow, number) if flow.protocol == TCP else _datagrams(flow):
        frame = build.ip_frame(*_ends(flow, side), flow.protocol, data)
        yield flow.microseconds + round(seconds * 1e6), frame
