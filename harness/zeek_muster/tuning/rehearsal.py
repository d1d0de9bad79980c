"""What a run would have meant for its operator: pages, mails, blocks and exemptions to write."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..words import utc
from ..zeek_logs import read_log

LogRow = dict[str, str]

_LEAST_INCIDENTS, _LEAST_DAYS = 3, 2
_MAX_PORTS = 10
_HEADER = "#fields\tsrc\tdst\tport\trule\tuntil\tcomment\n"


@dataclass(frozen=True)
class Urgent:
    ts: float
    id: str
    note: str
    src: str
    summary: str


@dataclass(frozen=True)
class Block:
    ts: float
    prefix: str
    incident: str
    summary: str


@dataclass(frozen=True)
class Day:
    """In UTC."""

    day: str
    urgent: int
    mails: int
    # Urgent notices past the cap on mails, which come several to a mail.
    in_summaries: int
    blocks: int


@dataclass(frozen=True)
class Rehearsal:
    urgent: list[Urgent]
    blocks: list[Block]
    days: list[Day]
    # The text of an exemption file, or empty.
    proposed_exemptions: str


def _summary(incident: LogRow) -> str:
    return incident["why" if incident["summary"] == "-" else "summary"]


def _proposals(incidents: list[LogRow]) -> Iterator[str]:
    """A host that has got something is not proposed, however often it has come up."""
    won = {i["src"] for i in incidents if i["served"] != "0"}
    groups: dict[tuple[str, str], list[LogRow]] = {}
    for each in incidents:
        if each["side"] == "local" and each["priority"] == "urgent" and each["src"] not in won:
            rule = "scans" if each["note"].endswith("_Scan") else each["note"]
            groups.setdefault((each["src"], rule), []).append(each)
    for (src, rule), rows in sorted(groups.items()):
        days = len({utc(row["first"], "%F") for row in rows})
        if len(rows) < _LEAST_INCIDENTS and days < _LEAST_DAYS:
            continue
        ports = {each for row in rows for each in row["port_list"].split(",")}
        is_few = len(ports) <= _MAX_PORTS and not {"-", "0/unknown"} & ports
        hours = ", ".join(sorted({utc(row["first"], "%H") for row in rows}))
        why = f"{len(rows)} incidents on {days} days, begun in the hours {hours} UTC"
        port = ",".join(sorted(ports)) if is_few else "-"
        yield f"{src}\t-\t{port}\t{rule}\t-\t{why}; the last: {_summary(rows[-1])}\n"


def rehearsal_in(directory: Path) -> Rehearsal:
    """From the logs of a dry run."""
    incidents = {row["id"]: row for row in read_log(directory / "muster_incident.log")}
    in_order = sorted(incidents.values(), key=lambda row: (float(row["first"]), row["src"]))
    urgent = [
        Urgent(float(row["first"]), row["id"], row["note"], row["src"], _summary(row))
        for row in in_order
        if row["priority"] == "urgent"
    ]
    blocks = [
        Block(float(r["ts"]), r["prefix"], r["incident"], _summary(incidents[r["incident"]]))
        for r in read_log(directory / "muster_block.log")
        if (r["action"], r["reason"]) == ("dry-run", "block")
    ]
    mails, folded, logged_in = [], [], set()
    for row in read_log(directory / "notice.log"):
        if "EMAIL" in row["actions"]:
            mails.append(float(row["ts"]))
        elif "ALARM" in row["actions"] and row["priority"] == "urgent":
            folded.append(float(row["ts"]))
        if row["note"] == "Muster::Login_After_Guessing":
            logged_in.add(row["src"])
    times = [each.ts for each in urgent], mails, folded, [each.ts for each in blocks]
    counts = [Counter(utc(ts, "%F") for ts in each) for each in times]
    days = [Day(day, *(c[day] for c in counts)) for day in sorted(set().union(*counts))]
    lines = "".join(_proposals([row for row in in_order if row["src"] not in logged_in]))
    return Rehearsal(urgent, blocks, days, lines and _HEADER + lines)
