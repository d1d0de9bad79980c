"""The answers as sentences and tables, for the terminal and the page alike."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Union

from ..words import counted
from . import queries
from .database import Database, Row

Cell = Union[str, int, None]

# More background incidents than this are folded into a line for each kind.
_MAX_UNFOLDED = 10


@dataclass(frozen=True)
class Section:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Report:
    """All of its text is printable ASCII, but for that of `details`."""

    title: str
    summary: str
    notes: Sequence[str]
    sections: Sequence[Section]
    # The incidents that a page shows in more detail, and links to.
    details: Sequence[Row] = ()


def printable(text: str) -> str:
    """Writes other bytes as Zeek does, so that none can steer a terminal or pass for a letter."""
    data = text.encode(errors="surrogateescape")
    return re.sub(rb"[^ -~]", lambda byte: b"\\x%02x" % ord(byte[0]), data).decode()


def short_time(iso: str | None) -> str | None:
    return iso and iso[:19].replace("T", " ")


def _kind(row: Row) -> str:
    return str(row["note"]).removeprefix("Muster::")


def _url(row: Row) -> str:
    return f"{row['host'] or ''}{'' if row['uri'].startswith('/') else ' '}{row['uri']}".strip()


def section(
    title: str,
    header: str,
    rows: Iterable[Row],
    cells: Callable[[Row], Sequence[Cell]],
    total: int | None = None,
) -> Iterator[Section]:
    """Nothing if there are no rows."""
    if listed := list(rows):
        total = total or listed[0]["total_rows"]
        if total > len(listed):
            title += f" ({len(listed):,} of {total:,}; --limit 0 shows all)"
        table = [[printable(c) if isinstance(c, str) else c for c in cells(row)] for row in listed]
        yield Section(title, header.split(), table)


def _counts(row: Row) -> str:
    alarms, probes = counted(row["alarms"], "alarm"), counted(row["probes"], "probe")
    return f"{alarms} ({row['served']:,} served) and {probes}"


def _accounting(database: Database, selected: int) -> Iterator[str]:
    held, ledger = queries.contents(database), queries.ledger(database)
    rows = counted(held["alarm_rows"], "alarm row")
    repeats = f", not counting {counted(held['repeated'], 'repeat')}" * bool(held["repeated"])
    yield f"The logs hold {counted(held['incidents'], 'incident')} and {rows}{repeats}."
    if held["incidents"] and not selected:
        yield f"Their kinds are {', '.join(held['notes'])}."
    if ledger:
        lost = f", and {ledger['shed']:,} were lost" * bool(ledger["shed"])
        yield f"The nodes raised {ledger['raised']:,}; {ledger['delivered']:,} arrived{lost}."

    if ledger and ledger["delivered"] > held["alarm_rows"]:
        missing = counted(ledger["delivered"] - held["alarm_rows"], "more alarm")
        yield (
            f"They count from their start, and have {missing} than these files. "
            "Look for them in earlier or damaged files."
        )
    if unlisted := held["incidents_without_rows"]:
        yield (
            f"The state is unknown for {counted(unlisted, 'incident')} "
            "with alarm rows but no row in muster_incident.log."
        )


def sentence(row: Row) -> str:
    """Logs of earlier releases have no summary."""
    said = row["summary"] or f"{row['src']} had {_counts(row)}"
    has_more = (
        row["why"] and row["why"] != said and (row["priority"] == "review" or not row["summary"])
    )
    return f"{said}; {row['why']}" if has_more else said


def incident_table(title: str, rows: Iterable[Row], total: int) -> Iterator[Section]:
    return section(
        title,
        "priority id kind source last what",
        rows,
        lambda row: (
            *(row["priority"] + " (acked)" * row["acked"], row["id"], _kind(row), row["src"]),
            *(short_time(row["last"]), sentence(row)),
        ),
        total,
    )


def background_table(rows: Sequence[Row]) -> Iterator[Section]:
    return section(
        "The background",
        "kind incidents sources alarms probes busiest",
        rows,
        lambda row: (_kind(row), *[*row.values()][1:]),
        len(rows),
    )


def list_report(database: Database, limit: int | None, may_fold: bool) -> Report:
    totals, background = queries.totals(database), list(queries.background(database))
    folded = sum(row["incidents"] for row in background)
    folded *= may_fold and folded > _MAX_UNFOLDED
    rows = list(
        queries.incidents(database, limit, "priority != 'background'" if folded else "true")
    )
    sections = [*incident_table("Incidents, by priority", rows, totals["incidents"] - folded)]
    sections += background_table(background if folded else [])
    summary = f"{counted(totals['incidents'], 'incident')} with {_counts(totals)}."
    notes = [*_accounting(database, totals["incidents"]), "Times are in UTC."]
    notes += ["--priority background lists the background one by one."] * bool(folded)
    return Report("Muster incidents", summary, [*map(printable, notes)], sections, rows)


def facts(row: Row) -> Iterator[str]:
    state = row["state"] + (f" ({row['reason']})" if row["reason"] else "")
    first, last = short_time(row["first"]), short_time(row["last"])
    if row["summary"]:
        yield f"{row['summary']}."
    yield f"Active from {first} to {last} UTC. State: {state}."
    if row["why"]:
        yield f"Priority: {row['priority']}; {row['why']}."
    if row["found"]:
        yield f"Found: {', '.join(row['found'])}."
    if row["hosts"] is not None:
        hosts, ports = counted(row["hosts"], "host"), counted(row["ports"] or 0, "port")
        ports = ", ".join(row["port_list"]) or ports
        yield f"Targets: {hosts} ({row['local_hosts'] or 0:,} local) on {ports}."
    if row["rules"] and not row["note"].endswith("_Scan"):
        yield f"Rules: {', '.join(row['rules'])}."
    if row["campaign"]:
        yield f"Campaign: {row['campaign']}."


def incident_report(database: Database, limit: int | None) -> Report:
    (incident,) = queries.incidents(database, 1)

    def requests(title: str, served: bool) -> Iterator[Section]:
        return section(
            title,
            "first times server status rule url",
            queries.requests(database, limit, served),
            lambda r: (
                short_time(r["first"]),
                r["times"],
                r["dst"],
                r["status"],
                r["rule"],
                _url(r),
            ),
        )

    sections = [
        *section(
            "Timeline",
            "time event detail",
            queries.timeline(database, limit),
            lambda row: (short_time(row["ts"]), row["event"], row["text"]),
        ),
        *requests("Served", served=True),
        *requests("Requests", served=False),
        *section(
            "Alarms",
            "time kind target port rule message",
            queries.alarms(database, limit, requests_too=False),
            lambda r: (
                short_time(r["ts"]),
                _kind(r),
                r["dst"],
                r["p"] and str(r["p"]),
                r["rule"],
                r["msg"],
            ),
        ),
        *section(
            "Who answered",
            "target replies served",
            queries.answered(database, limit),
            lambda row: (row["target"], row["replies"], row["served"]),
        ),
        *section(
            "Blocks",
            "time action prefix until reason who why",
            queries.blocks(database, limit),
            lambda row: (
                *(short_time(row["ts"]), row["action"], row["prefix"], short_time(row["until"])),
                *(row["reason"], row["who"], row["why"]),
            ),
        ),
    ]
    about = ", ".join(
        filter(
            None, (incident["side"], incident["severity"] and f"severity {incident['severity']}")
        )
    )
    summary = (
        f"{_kind(incident)} from {incident['src']}{about and f' ({about})'}: {_counts(incident)}."
    )
    notes = [*map(printable, facts(incident))]
    if absent := incident["alarms"] - incident["logged"]:
        notes.append(f"Alarms that were only counted, or are in other files: {absent:,}.")
    return Report(printable(f"Incident {incident['id']}"), printable(summary), notes, sections)
