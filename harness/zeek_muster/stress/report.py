"""What `stress` found, as data and as a page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from .advice import Advice
from .bench import Bench
from .books import SENDER, Books
from .page import Page, Plot, Table
from .search import Search, noise
from .trial import Trial


def _node_table(number: int, books: Books) -> Table:
    header = ("node", "processed", "dropped", "alarms raised", "lag s", "CPU s", "memory MiB")
    rows = [
        (
            name,
            n.processed,
            n.dropped,
            n.raised,
            float(n.lag_seconds),
            n.cpu_seconds,
            n.memory_bytes and n.memory_bytes >> 20,
        )
        for name, n in books.nodes.items()
    ]
    return Table(f"Nodes in trial {number}", header, rows)


def _worker_plot(number: int, books: Books) -> Plot:
    workers = [node for name, node in books.nodes.items() if node.processed or "worker" in name]
    series = {
        field: [(float(n), getattr(node, field)) for n, node in enumerate(workers, 1)]
        for field in ("processed", "dropped")
    }
    return Plot(f"Workers in trial {number}", "worker", "packets", series, joined=False)


def trial_tables(trials: Sequence[Trial]) -> list[Table]:
    numbered = list(enumerate(trials, 1))
    kept = [(number, trial.books) for number, trial in numbered if trial.books]
    return [
        Table(
            "Trials",
            ("trial", "asked /s", "sent /s", "Mbit/s", "lost by", "verdict"),
            [
                (n, t.asked_pps, t.sent_pps, t.sent_mbps, t.stage or "none", t.verdict)
                for n, t in numbered
            ],
        ),
        Table(
            "Packets",
            (
                "trial",
                "asked for",
                "sent",
                "received",
                "dropped",
                "processed",
                "unread",
                "content gaps",
            ),
            [(n, *asdict(b.packets).values(), b.packets.unread, b.content_gaps) for n, b in kept],
        ),
        Table(
            "Alarms",
            ("trial", "expected", "raised", "delivered", "at the logger", "logged", "repeated"),
            [(number, *asdict(books.alarms).values()) for number, books in kept],
        ),
    ]


@dataclass(frozen=True)
class Outcome:
    bench: Bench
    # None when a single rate was judged.
    searches: Sequence[Search] | None
    finished: bool
    advice: Advice | None = None

    @property
    def highest_pps(self) -> float | None:
        rates = [each.pps for each in self.searches or () if each.pps]
        return median(rates) if rates else None

    @property
    def passed(self) -> bool:
        if self.searches is None:
            return self.finished and self.bench.trials[-1].stage is None
        return self.finished and self.highest_pps is not None

    @property
    def noise(self) -> str | None:
        return noise(self.searches, self.bench.trials) if self.searches else None

    @property
    def verdict(self) -> str:
        trials = self.bench.trials
        last = trials[-1]
        if not self.finished:
            return f"UNFINISHED: these are the first {len(trials)} trials of a series"
        if self.searches is None or self.highest_pps is None:
            start = "PASS" if self.passed else f"FAIL ({last.stage or 'no rate held its repeats'})"
            return f"{start} at {last.asked_pps:,.0f} packets a second: {last.verdict}"
        limit = self.searches[-1].limit
        beyond = (
            "the sender could go no faster" if limit == SENDER else f"above it, the {limit} loses"
        )
        text = f"PASS: {self.highest_pps:,.0f} packets a second held three times; {beyond}"
        return (
            f"{text}. This machine is too noisy to trust that to 15%: {self.noise}"
            if self.noise
            else text
        )

    def content(self) -> dict[str, Any]:
        bench, amplifier = self.bench, self.bench.load.workload.amplifier
        deployed = bench.target and {"interface": bench.target.interface}
        return {
            "command": "stress",
            "finished": self.finished,
            "passed": self.passed,
            "verdict": self.verdict,
            "stage": self.searches[-1].limit if self.searches else bench.trials[-1].stage,
            "highest_pps": self.highest_pps,
            "noise": self.noise,
            "trace": amplifier.seed.name,
            "factor": amplifier.factor,
            "remarks": amplifier.seed.remarks,
            "setup": deployed or asdict(bench.setup),
            "searches": list(map(asdict, self.searches or ())),
            "trials": list(map(asdict, bench.trials)),
            "advice": self.advice and {**asdict(self.advice), "text": self.advice.text},
        }

    def _method(self) -> str:
        bench, amplifier = self.bench, self.bench.load.workload.amplifier
        setup, shape = bench.setup, bench.setup.shape
        load = (
            f"{amplifier.seed.name} at factor {amplifier.factor:,}: {bench.load.packets:,} packets"
        )
        if bench.target:
            return f"{load}, sent on {bench.target.interface} to a deployed cluster."
        hosts = "a host each, behind a bridge" if setup.sensor_hosts else "one host"
        return (
            f"{load}, by a {setup.feed} feed to {shape.workers} workers on {hosts}, with "
            f"{setup.capture} rings of {setup.ring_bytes >> 20} MiB, "
            f"{shape.proxies} proxies and {shape.backend}."
        )

    def page(self, machine: str) -> Page:
        trials = list(enumerate(self.bench.trials, 1))
        parts: list[Table | Plot] = [*trial_tables(self.bench.trials)]
        if len(trials) > 1:
            series = {
                "held": [(n, t.sent_pps) for n, t in trials if t.stage is None],
                "failed": [(n, t.sent_pps) for n, t in trials if t.stage],
            }
            parts.insert(0, Plot("The search", "trial", "packets a second", series, joined=False))
        failed = [
            (trial.sent_pps, number) for number, trial in trials if trial.stage and trial.books
        ]
        for number in sorted({len(trials), min(failed, default=(0, len(trials)))[1]}):
            if books := self.bench.trials[number - 1].books:
                parts.append(_node_table(number, books))
                parts.append(_worker_plot(number, books))
        rule = (
            "A rate holds when the sender reaches it, the workers have read every packet 5 s after "
            "the last, no new content gap appears, and every expected alarm is in the log once."
        )
        notes = [self._method(), rule, machine]
        if self.advice:
            notes.insert(0, self.advice.text)
            parts.insert(0, self.advice.table)
        return Page("Muster stress test", self.verdict, self.passed, notes, parts)
