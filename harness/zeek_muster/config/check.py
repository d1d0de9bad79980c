"""Checks one set of ZeekControl's files, and mends what has one right mend."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from .addresses import address_findings, as_written, is_host, resolved
from .af_packet_rules import af_packet_findings, as_zeekctl_reads
from .capture_rules import capture_findings
from .document import Document, read_document, rewrite
from .findings import Finding, Place
from .installation import Version
from .network_rules import network_findings
from .node_rules import processes, role_findings, section_findings
from .sections import Section, SectionReader
from .settings import Settings
from .workers import Process, expand, grouped

MAX_NODES = 10_000

# One mend can uncover the next, as when a comment hid a misspelt value.
_MAX_PASSES = 8


@dataclass(frozen=True)
class Files:
    nodes: Path
    networks: Path
    settings: Path

    def read(self) -> dict[Path, Document]:
        optional = [path for path in (self.networks, self.settings) if path.exists()]
        return {path: read_document(path) for path in (self.nodes, *optional)}


@dataclass(frozen=True)
class Review:
    findings: list[Finding]
    # The processes of each host that captures or pins.
    hosts: list[list[Process]]
    settings: Settings
    sections: list[Section]


def read_leniently(directory: Path) -> tuple[Settings, list[Section]]:
    """zeekctl.cfg and node.cfg, whatever their faults. A missing file is empty."""
    settings, nodes = (
        read_document(path) if path.exists() else Document(path.name)
        for path in (directory / "zeekctl.cfg", directory / "node.cfg")
    )
    return Settings(settings), SectionReader(nodes).sections


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda each: (each.place.file, each.place.line))


def review(
    files: Files, documents: dict[Path, Document], files_only: bool, zeek: Version | None = None
) -> Review:
    nodes = documents[files.nodes]
    reader = SectionReader(nodes)
    if sum(map(processes, reader.sections)) > MAX_NODES:
        raise InputError(f"{files.nodes}: stands for over {MAX_NODES:,} nodes; lower lb_procs")
    settings = Settings(documents.get(files.settings, Document(files.settings.name)))
    referred_to = {key.lower() for key in re.findall(r"%\((\w+)\)s", "\n".join(nodes.lines))}

    def locate(host: str) -> str:
        return as_written(host) if files_only or not is_host(host) else resolved(host)

    members = expand([as_zeekctl_reads(each, zeek) for each in reader.sections], settings, locate)
    findings = [
        *(finding for document in documents.values() for finding in document.encoding_faults()),
        *reader.findings,
        *(each for section in reader.sections for each in section_findings(section, referred_to)),
        *(each for section in reader.sections for each in af_packet_findings(section, zeek)),
        *role_findings(reader.sections, Place(nodes.name)),
        *address_findings(reader.sections, files_only),
        *settings.findings,
        *capture_findings(members, settings),
    ]
    if files.networks in documents:
        findings += network_findings(documents[files.networks])
    else:
        message = "zeekctl needs this file; create it, with one local prefix a line"
        findings.append(Finding(Place(files.networks.name), message))
    busy = [each for each in members if each.capture or each.cpu is not None]
    return Review(
        in_order(findings), grouped(busy, lambda each: each.host), settings, reader.sections
    )


def mend(files: Files, zeek: Version | None = None) -> tuple[list[Finding], list[Path]]:
    """What was mended, and the backups."""
    before = files.read()
    documents, mended = dict(before), []
    for _ in range(_MAX_PASSES):
        findings = review(files, documents, True, zeek).findings
        mendable = [f for f in findings if f.mended is not None]
        by_place = {finding.place: finding for finding in reversed(mendable)}
        if not by_place:
            break
        mended += in_order(by_place.values())
        for path, document in documents.items():
            own = [finding for place, finding in by_place.items() if place.file == document.name]
            documents[path] = document.mended_by(own)
    changed = [path for path in documents if documents[path] != before[path]]
    return mended, [rewrite(path, documents[path].encoded()) for path in changed]
