"""Wraps a trace in each kind of tunnel that Zeek opens.

The kinds are those of Tunnel::Type in Zeek's src/types.bif, in each form that its
packet analyzers take. SOCKS and HTTP CONNECT carry streams, which claim no address.
"""

import struct

from zeek_muster.traffic.synth import Trace, packed

SENDER, SENDER6 = "203.0.113.66", "2001:db8:66::66"
RECEIVER, RECEIVER6 = "192.0.2.1", "2001:db8:ffff::1"


def _is_v6(frame):
    return frame[12:14] == b"\x86\xdd"


def _gre(kind, more=b"", flags=0):
    return struct.pack("!HH", flags, kind) + more


def _ayiya(frame):
    return struct.pack("!BBBBI", 0x41, 0x52, 0x11, 41 if _is_v6(frame) else 4, 0) + bytes(36)


# Each gives an IP protocol, a UDP port or None, and the payload.
KINDS = {
    "ip-in-ip": lambda f: (41 if _is_v6(f) else 4, None, f[14:]),
    "ip-in-ipv6": lambda f: (41 if _is_v6(f) else 4, None, f[14:]),
    "gre": lambda f: (47, None, b"\0\0" + f[12:]),
    "gre-ethernet": lambda f: (47, None, _gre(0x6558) + f),
    "gre-pptp": lambda f: (
        *(47, None),
        _gre(0x880B, bytes(4), 0x2001)
        + b"\xff\x03\0"
        + (b"\x57" if _is_v6(f) else b"\x21")
        + f[14:],
    ),
    "erspan1": lambda f: (47, None, _gre(0x88BE) + f),
    "erspan2": lambda f: (47, None, _gre(0x88BE, bytes(4) + b"\x10" + bytes(7), 0x1000) + f),
    "erspan3": lambda f: (47, None, _gre(0x22EB, bytes(4) + b"\x20" + bytes(11), 0x1000) + f),
    "gre-in-udp": lambda f: (17, 4754, b"\0\0" + f[12:]),
    "vxlan": lambda f: (17, 4789, struct.pack("!II", 8 << 24, 1 << 8) + f),
    "geneve": lambda f: (17, 6081, struct.pack("!HHI", 0, 0x6558, 1 << 8) + f),
    "gtpv1": lambda f: (17, 2152, struct.pack("!BBHI", 0x30, 255, len(f) - 14, 1) + f[14:]),
    "ayiya": lambda f: (17, 5072, _ayiya(f) + f[14:]),
    "teredo": lambda f: (17, 3544, f[14:]),
}


def tunnelled(trace, kind, sender=SENDER, ports=None, chosen=lambda number: True):
    """Both directions come from the one sender. Packets that are not `chosen` stay as they are."""
    outer = Trace()
    ends = (SENDER6, RECEIVER6) if kind == "ip-in-ipv6" else (sender, RECEIVER)
    for number, packet in enumerate(trace.packets()):
        at, (protocol, port, payload) = (
            packet.time_ns / 1e9 - 1_700_000_000,
            KINDS[kind](packet.data),
        )
        if not chosen(number):
            outer.extend([packet])
        elif port:
            outer.datagram(at, *ends, ports or (50000, port), payload)
        else:
            outer.add(at, *map(packed, ends), protocol, payload)
    return outer
