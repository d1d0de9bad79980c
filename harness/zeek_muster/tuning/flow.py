"""One connection, as a row of conn.log or a line of a firewall's log gives it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Flow:
    """The fields mean what they do in conn.log, where ICMP's type and code stand for the ports."""

    microseconds: int
    orig: bytes
    orig_port: int
    resp: bytes
    resp_port: int
    # IP's number for it.
    protocol: int
    history: str = ""
    seconds: float = 0
    orig_packets: int = 1
    resp_packets: int = 0
    # The payload of an average packet.
    orig_size: int = 0
    resp_size: int = 0
    # Those of a lone TCP packet, if the log names them. They say more than a history.
    flags: int | None = None
    # False also where the log does not say.
    orig_is_local: bool = False
    resp_is_local: bool = False
