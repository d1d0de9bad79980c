"""The lines of Zeek's conn.log."""

from __future__ import annotations

from typing import Any

from ..capture.anatomy import ICMP, ICMPV6, TCP, UDP
from ..weblogs.request import UnusableLineError, address_in
from .flow import Flow
from .zeek_log import time_in

# No other log of Zeek's has this column.
OWN_COLUMN = "conn_state"

_NOT_CONN_LOG = "lack conn.log's ts, addresses, ports or proto"
_LONGEST_HISTORY = 100
_DAY = 86400.0

# For a log with no history column: the shortest one that ends in each state.
_HISTORIES = {
    "S0": "S",
    "S1": "ShADd",
    "SF": "ShADdFf",
    "REJ": "Sr",
    "S2": "ShADdF",
    "S3": "ShADdf",
    "RSTO": "ShADdR",
    "RSTR": "ShADdr",
    "RSTOS0": "SR",
    "RSTRH": "^hr",
    "SH": "SF",
    "SHR": "^hf",
    "OTH": "Dd",
}
_DATAGRAM_HISTORIES = {"SF": "Dd", "SHR": "^d"}


def _protocol(row: dict[str, Any], address: bytes) -> int:
    named = {"tcp": TCP, "udp": UDP, "icmp": ICMP if len(address) == 4 else ICMPV6}
    return named.get(row["proto"]) or _number(row["ip_proto"], 255)


def _number(value: Any, most: int = 2**62) -> int:
    if not 0 <= int(value) <= most:
        raise ValueError(value)
    return int(value)


def _history(row: dict[str, Any], protocol: int) -> str:
    state = row.get(OWN_COLUMN, "OTH")
    if "history" in row:
        return str(row["history"])[:_LONGEST_HISTORY]
    if protocol != TCP:
        return _DATAGRAM_HISTORIES.get(state, "D")
    # A packet with no flags leaves no letter.
    if state == "OTH" and row.get("resp_pkts") in (0, "0") and not int(row.get("orig_bytes", 0)):
        return ""
    history = _HISTORIES[state]
    is_empty = all(row.get(f"{side}_bytes") in (0, "0") for side in ("orig", "resp"))
    return history.replace("Dd", "") if is_empty and state != "OTH" else history


def _packets_and_size(row: dict[str, Any], side: str, sent: bool, headers: int) -> tuple[int, int]:
    """Zeek leaves the payload's size unset for a lone packet, but not the size with headers."""
    packets = _number(row.get(f"{side}_pkts", sent))
    payload = row.get(f"{side}_bytes")
    if payload is None:
        payload = max(0, _number(row.get(f"{side}_ip_bytes", 0)) - packets * headers)
    # All of a stream's data goes into one segment.
    parts = 1 if row.get("proto") == "tcp" else max(packets, 1)
    return packets, -(-_number(payload, 2**64) // parts) % 2**62


def _flow(row: dict[str, Any]) -> Flow:
    orig, resp = address_in(row["id.orig_h"]), address_in(row["id.resp_h"])
    if not orig or not resp or len(orig) != len(resp):
        raise UnusableLineError(_NOT_CONN_LOG)
    protocol = _protocol(row, orig)
    history = _history(row, protocol)
    headers = (20 if len(orig) == 4 else 40) + (20 if protocol == TCP else 8)
    orig_sent, resp_sent = not history.islower(), history != history.upper()
    orig_packets, orig_size = _packets_and_size(row, "orig", orig_sent, headers)
    resp_packets, resp_size = _packets_and_size(row, "resp", resp_sent, headers)
    most = 255 if protocol in (ICMP, ICMPV6) else 65535
    return Flow(
        time_in(row),
        orig,
        _number(row["id.orig_p"], most),
        resp,
        _number(row["id.resp_p"], most),
        protocol,
        history,
        min(_DAY, max(0.0, float(row.get("duration", 0)))),
        orig_packets,
        resp_packets,
        orig_size,
        resp_size,
        orig_is_local=row.get("local_orig") in ("T", True),
        resp_is_local=row.get("local_resp") in ("T", True),
    )


def read_row(row: dict[str, Any]) -> Flow:
    try:
        return _flow(row)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise UnusableLineError(_NOT_CONN_LOG) from None
