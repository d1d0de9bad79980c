"""One standalone Zeek that reads a timeline's requests and connections."""

from __future__ import annotations

import subprocess
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from ipaddress import ip_network
from pathlib import Path
from typing import Any, BinaryIO, cast

from ..capture.packet import Packet, write_pcap
from ..cluster.disk import check_room
from ..cluster.process import Child
from ..cluster.zeek import Zeek, script_arguments, subnets, write_settings
from ..config import rule_files
from ..config.findings import Finding, Place
from ..config.scripts import answers_in, zeek_string
from ..errors import InputError
from ..zeek_logs import ALARM_LOG, read_log
from .flow_timeline import FlowTimeline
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
    # The line of the log that raised it. No single line raises a scan.
    file: str | None
    line: int | None
    # Of a scan: whether its source is "local" or "remote", and its incident's final counts.
    side: str | None = None
    probes: int | None = field(default=None, compare=False)
    hosts: int | None = field(default=None, compare=False)
    ports: int | None = field(default=None, compare=False)

    @property
    def is_scan(self) -> bool:
        return self.side is not None


@dataclass(frozen=True)
class Outcome:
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


def _alarms(directory: Path, timeline: Timeline) -> Iterator[Alarm]:
    incidents = {row["id"]: row for row in read_log(directory / "muster_incident.log")}
    rows = sorted(read_log(directory / ALARM_LOG), key=lambda row: (_microseconds(row), row["src"]))
    places = timeline.places(set(map(_microseconds, rows)))
    for row in rows:
        # A detector that --load adds may alarm without an incident.
        incident = incidents.get(row["incident"])
        if incident and (row["note"].endswith("_Scan") or not timeline.requests):
            probes, hosts, ports = (int(incident[name]) for name in ("probes", "hosts", "ports"))
            alarm = _alarm(row, None)
            yield replace(alarm, side=incident["side"], probes=probes, hosts=hosts, ports=ports)
        else:
            yield _alarm(row, places.get(_microseconds(row)))


def _outcome(directory: Path, alarms: list[Alarm], requests: int) -> Outcome:
    notes = (row["note"] for row in read_log(directory / "notice.log"))
    exempted: Counter[str] = Counter()
    for row in read_log(directory / "muster_exemption.log"):
        exempted[row["line"]] += int(row["hits"])
    answers = answers_in(directory)
    return Outcome(
        requests,
        sorted(answers["rule_files"]),
        sorted(answers["exemption_files"]),
        alarms,
        dict(sorted(Counter(note for note in notes if note.startswith("Muster::")).items())),
        dict(exempted.most_common()),
        rule_files.findings_in(answers),
        answers,
    )


def _run(
    command: list[str | Path],
    env: dict[str, str],
    packets: Iterable[Packet],
    directory: Path,
    waiting: Callable[[], None],
) -> None:
    env = {**env, "CLUSTER_NODE": "", "ZEEK_LOG_SUFFIX": "log"}
    with Child(command, directory / "output.txt", env, subprocess.PIPE) as child:
        # If Zeek ends early, its status says why.
        with suppress(BrokenPipeError), child.stdin as stream:
            write_pcap(cast(BinaryIO, stream), packets)
        while (status := child.wait(0.2)) is None:
            waiting()
        check_room(directory, "set TMPDIR to another disk")
        if status != 0:
            message = f"Zeek failed ({child.last_words()}); check any --load script"
            raise InputError(f"{message} and the site's scripts, or add --no-site")


def detect(
    zeek: Zeek,
    setup: Setup,
    timeline: Timeline,
    directory: Path,
    progress: Callable[[int], None] = lambda _: None,
    more: tuple[Path, ...] = (),
    flows: FlowTimeline | None = None,
) -> Outcome:
    """Works in the new `directory`. `progress` gets the rows sent, and `more` are scripts."""
    (batches := directory / "batches").mkdir(parents=True)
    total, connections = timeline.write_batches(batches), flows.connections if flows else 0
    # A site's own access log is about a local server.
    servers = subnets(tuple(map(ip_network, timeline.server.addresses)))
    (directory / "setup.zeek").write_text(
        f"redef MusterHarness::directory = {zeek_string(batches.resolve())};\n"
        f"redef MusterHarness::batches = {total};\nredef Site::local_nets += {{ {servers} }};\n"
        + setup.script()
    )
    begun = 0

    def show_progress(connections_begun: int = 0) -> None:
        nonlocal begun
        begun = connections_begun or begun
        progress(begun + timeline.requests * (total - len([*batches.iterdir()])) // (total + 1))

    muster, *scripts = script_arguments(zeek, setup.scripts)
    # A bare Zeek knows few servers' ports, and would guess the direction of stray packets wrong.
    command: list[str | Path] = [
        zeek.binary,
        "-r",
        "-",
        *["-b"] * (not scripts and not connections),
    ]
    command += [muster, f"{muster}/respond", *scripts, write_settings(directory / "run.zeek", None)]
    command += [Path(__file__).with_suffix(".zeek"), rule_files.ANSWERING]
    command += [Path(__file__).with_name("batches.zeek"), *more, "./setup.zeek"]
    packets = flows.packets(show_progress, timeline.times()) if flows and connections else ()
    progress(0)
    _run(
        command, {"MUSTER_HAS_PACKETS": "T" * bool(connections)}, packets, directory, show_progress
    )
    progress(timeline.requests + connections)
    return _outcome(directory, list(_alarms(directory, timeline)), timeline.requests)
