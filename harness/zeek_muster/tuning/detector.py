"""One standalone Zeek that reads a timeline's packets."""

from __future__ import annotations

import subprocess
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from ..capture.packet import Packet, file_header, record
from ..cluster.disk import check_room
from ..cluster.logs import ALARM_LOG, read_log
from ..cluster.process import Child
from ..cluster.zeek import Zeek, script_arguments, subnets, write_settings
from ..config import rule_files
from ..config.findings import Finding, Place
from ..config.scripts import answers_in
from ..errors import InputError
from .exchange import frames
from .setup import Setup
from .timeline import Timeline


@dataclass(frozen=True)
class Alarm:
    """Texts are escaped as in muster_alarm.log."""

    ts: float
    note: str
    src: str
    rule: str | None
    severity: str | None
    status: int | None
    host: str | None
    uri: str | None
    # The line of the log that raised it.
    file: str | None
    line: int | None


@dataclass(frozen=True)
class Outcome:
    # Those that Zeek took for HTTP.
    requests: int
    rule_files: list[str]
    exemption_files: list[str]
    alarms: list[Alarm]
    # By their type.
    notices: dict[str, int]
    # By "FILE:LINE", the matches that an exemption dropped.
    exempted: dict[str, int]
    # What is wrong with the rule and exemption files.
    findings: list[Finding]
    # What the scripts told the harness.
    answers: dict[str, Any]


def _microseconds(row: dict[str, str]) -> int:
    return int(row["ts"].replace(".", ""))


def _alarm(row: dict[str, str], place: Place | None) -> Alarm:
    rule, severity, status, host, uri = (
        None if row[name] == "-" else row[name]
        for name in ("rule", "severity", "status", "host", "uri")
    )
    file, line = (place.file, place.line) if place else (None, None)
    code = int(status) if status else None
    return Alarm(
        float(row["ts"]), row["note"], row["src"], rule, severity, code, host, uri, file, line
    )


def _settings(setup: Setup, timeline: Timeline) -> str:
    local = (*setup.local_nets, *map(ip_network, timeline.assumed_servers))
    ports = ", ".join(f"{port}/tcp" for port in timeline.ports)
    text = f"redef MusterHarness::http_ports = {{ {ports} }};\n"
    text += f"redef Site::local_nets += {{ {subnets(local)} }};\n"
    return text + setup.script()


def _send(timeline: Timeline, child: Child, progress: Callable[[int], None]) -> None:
    """If Zeek ends early, its status says why."""
    with suppress(BrokenPipeError), child.stdin as stream:
        stream.write(file_header(nanoseconds=False))
        for number, (time, exchange) in enumerate(timeline.exchanges()):
            if number % 256 == 0:
                progress(number)
            packets = (Packet(time * 1000, frame) for frame in frames(exchange, number))
            stream.write(b"".join(record(packet, nanoseconds=False) for packet in packets))


def _outcome(directory: Path, timeline: Timeline) -> Outcome:
    rows = sorted(read_log(directory / ALARM_LOG), key=_microseconds)
    places = timeline.places(set(map(_microseconds, rows)))
    notes = (row["note"] for row in read_log(directory / "notice.log"))
    exempted: Counter[str] = Counter()
    for row in read_log(directory / "muster_exemption.log"):
        exempted[row["line"]] += int(row["hits"])
    answers = answers_in(directory)
    return Outcome(
        answers["requests"],
        sorted(answers["rule_files"]),
        sorted(answers["exemption_files"]),
        [_alarm(row, places.get(_microseconds(row))) for row in rows],
        dict(sorted(Counter(note for note in notes if note.startswith("Muster::")).items())),
        dict(exempted.most_common()),
        rule_files.findings_in(answers),
        answers,
    )


def detect(
    zeek: Zeek,
    setup: Setup,
    timeline: Timeline,
    directory: Path,
    progress: Callable[[int], None] = lambda _: None,
    more: tuple[Path, ...] = (),
) -> Outcome:
    """Works in the new `directory`. `progress` gets the requests sent, and `more` are scripts."""
    directory.mkdir()
    (directory / "setup.zeek").write_text(_settings(setup, timeline))
    command: list[str | Path] = [zeek.binary, "-r", "-", *(() if setup.scripts else ("-b",))]
    command += [
        *script_arguments(zeek, setup.scripts),
        write_settings(directory / "run.zeek", None),
    ]
    command += [Path(__file__).with_suffix(".zeek"), rule_files.ANSWERING, *more, "./setup.zeek"]
    output = directory / "output.txt"
    with Child(
        command, output, {"CLUSTER_NODE": "", "ZEEK_LOG_SUFFIX": "log"}, subprocess.PIPE
    ) as child:
        _send(timeline, child, progress)
        status = child.wait()
        check_room(directory, "set TMPDIR to another disk")
        if status != 0:
            raise InputError(f"Zeek failed ({child.last_words()}); check any --load script")
    progress(timeline.requests)
    return _outcome(directory, timeline)
