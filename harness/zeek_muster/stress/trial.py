"""One trial: sends a trace at one rate, and keeps the books."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..cluster.state import Round
from ..cluster.workload import Workload
from ..errors import ClusterFaultError
from .books import CLUSTER, DRAIN_SECONDS, SENDER, Alarms, Books, NodeBooks, Packets
from .rig import Rig
from .sender import Rate, Sent, send

# A scan's alarm can follow its last probe by a SYN's time-out and a verdict's delay.
_LAST_ALARM_SECONDS = 16
_QUIET_SECONDS, _STALLED_SECONDS, _LONGEST_WAIT_SECONDS = 3, 25, 600

# A deployed cluster's workers report once a second, and its manager writes that down once a second.
_STATUS_DELAY_SECONDS = 2


@dataclass(frozen=True)
class Load:
    workload: Workload
    pcap: Path
    packets: int

    def rate_of(self, mbps: float) -> Rate:
        frame_bytes = self.pcap.stat().st_size - 24 - 16 * self.packets
        return Rate(mbps * 1e6 / 8 / frame_bytes * self.packets, mbps)


@dataclass(frozen=True)
class Trial:
    asked_pps: float
    sent_pps: float
    sent_mbps: float
    seconds: float
    # The first stage that lost something, or None if the rate held.
    stage: str | None
    verdict: str
    books: Books | None


class _Accountant:
    def __init__(self, rig: Rig, load: Load) -> None:
        self._rig, self._load = rig, load
        self._rounds = rig.rounds()
        # Counters do not start at zero: a socket sees stray packets before it is bound.
        self._first, self._received_before = next(self._rounds), rig.received()
        self._lags: dict[str, float] = {}

    def _grown(self, latest: Round, name: str, field: str) -> int:
        return int(getattr(latest.nodes[name], field) - getattr(self._first.nodes[name], field))

    def _node_books(self, latest: Round, name: str, sent: Sent) -> NodeBooks:
        node, watched = latest.nodes[name], self._rig.is_watched
        lag = max(0, node.last_packet_at - sent.ended_at)
        return NodeBooks(
            processed=self._grown(latest, name, "packets"),
            dropped=self._grown(latest, name, "dropped"),
            raised=self._grown(latest, name, "raised"),
            lag_seconds=round(lag if watched else self._lags.get(name, 0), 2),
            cpu_seconds=node.cpu_seconds - self._first.nodes[name].cpu_seconds if watched else None,
            memory_bytes=node.memory_bytes if watched else None,
        )

    def books(self, latest: Round, sent: Sent) -> Books:
        names = sorted(
            latest.nodes.keys() & self._first.nodes.keys(), key=lambda n: (n[:4], len(n), n)
        )

        def total(field: str) -> int:
            return sum(self._grown(latest, name, field) for name in names)

        workload, received = self._load.workload, self._rig.received()
        count = self._rig.count(workload.expected)
        if received is not None:
            received -= self._received_before or 0
        at_logger = total("rows_received") if self._rig.is_watched else None
        return Books(
            Packets(self._load.packets, sent.packets, received, total("dropped"), total("packets")),
            Alarms(
                count.expected,
                total("raised"),
                total("delivered"),
                at_logger,
                count.found,
                count.repeated,
            ),
            total("content_gaps"),
            workload.expected_gaps,
            {name: self._node_books(latest, name, sent) for name in names},
        )

    def _follow(self, sent: Sent) -> Iterator[tuple[Round, Books, float]]:
        for latest in self._rounds:
            waited = time.time() - sent.ended_at
            yield latest, self.books(latest, sent), waited
            if waited > _LONGEST_WAIT_SECONDS:
                return

    def _note_lags(self, books: Books, newer: Books, waited: float) -> None:
        """A deployed worker does not say when it read its last packet."""
        for name, node in newer.nodes.items():
            if name in books.nodes and node.processed > books.nodes[name].processed:
                self._lags[name] = max(0, waited - _STATUS_DELAY_SECONDS)

    def close(self, sent: Sent) -> Books:
        """Waits until the books balance, or plainly never will."""
        earlier, books, _ = next(self._follow(sent))
        changed_at, watched = 0.0, self._rig.is_watched
        for latest, newer, waited in self._follow(sent):
            if not watched and books.packets.unread:
                self._note_lags(books, newer, waited)
            if newer.alarms != books.alarms:
                changed_at = waited
            unchanged_for = waited - changed_at
            is_quiet = latest.confirms(earlier) or (not watched and unchanged_for > _QUIET_SECONDS)
            earlier, books = latest, newer
            if _is_final(books, is_quiet, waited, unchanged_for):
                break
        return self.books(earlier, sent)


def _is_final(books: Books, is_quiet: bool, waited: float, unchanged_for: float) -> bool:
    alarms = books.alarms
    if books.packets.unread:
        return waited > DRAIN_SECONDS + _STATUS_DELAY_SECONDS + 1
    if any(books.packet_losses()):
        return is_quiet or unchanged_for > _QUIET_SECONDS
    if is_quiet and alarms.delivered >= alarms.raised:
        return alarms.raised >= alarms.expected or waited > _LAST_ALARM_SECONDS
    return unchanged_for > _STALLED_SECONDS


def _judge(books: Books, sent: Sent, rate: Rate) -> tuple[str | None, str]:
    loss = next(books.packet_losses(), None) or next(books.alarm_losses(), None)
    if not sent.fell_short_of(rate):
        return loss or (None, f"all {books.alarms.logged:,} alarms were logged")
    shortfall = f"the sender reached only {sent.pps:,.0f} of {rate.pps:,.0f} packets a second"
    if loss:
        return loss[0], f"{loss[1]}, although {shortfall}"
    return SENDER, f"{shortfall}; the cluster lost nothing at that rate"


def run_trial(rig: Rig, load: Load, rate: Rate, progress: Callable[[float], None]) -> Trial:
    accountant = _Accountant(rig, load)
    sent = send(rig.prefix, rig.interface, load.pcap, rate, load.packets / rate.pps, progress)
    figures = rate.pps, sent.pps, sent.bytes * 8 / 1e6 / max(sent.seconds, 1e-6), sent.seconds
    try:
        books = accountant.close(sent)
    except ClusterFaultError as error:
        return Trial(*figures, CLUSTER, str(error), None)
    return Trial(*figures, *_judge(books, sent, rate), books)
