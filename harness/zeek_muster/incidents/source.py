"""All that the logs say of an address or a prefix."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path

from ..networks import Network
from ..words import counted
from . import queries
from .database import Database, Progress, Row
from .report import Report, incident_table, printable, section, short_time

# Most IPv6 hosts have a /64 to themselves.
_OWN = """(address_digits({0}) between $ends[1] and $ends[2]
    or (address_digits({0}) between $ends[3] and $ends[4] and not shares_its_64({0}, '')))"""

_ATTACKS = f"""create table attacks as from incidents where id not in (select id from selected)
    and (id in (select incident from muster_alarm where {_OWN.format("dst")})
         or id in (select id from (
             select id, trim(regexp_replace(unnest(answered), ':[^:]*$', ''), '[]') as host
             from incidents) where {_OWN.format("host")}))"""

_MAX_FILE_BYTES = 8 << 20

_EVENTS = f"""
    select first as ts, 'incident' as event,
        concat_ws(', ', id, replace(note, 'Muster::', ''), priority, coalesce(summary, why))
        as text from selected
    union all
    select min(ts), 'notice', concat_ws(': ', replace(note, 'Muster::', ''), msg) from notice
    where {_OWN.format("src")} or {_OWN.format("dst")} group by note, msg
    union all
    select min(ts), 'request', concat_ws(' ', status, coalesce(host, dst, '') || uri,
        if(count(*) > 1, format('({{:,}} times)', count(*)), null))
    from muster_alarm where uri is not null and {_OWN.format("src")} group by status, host, dst, uri
    union all
    select min(ts), 'was asked', concat_ws(' ', status, uri, 'by', src) from muster_alarm
    where uri is not null and is_success(status) and {_OWN.format("dst")} group by status, uri, src
    union all
    select last, 'found', unnest(list_concat(answered, found)) from selected"""

_CONNECTIONS = f"""
    select iso(min(ts)) as first, iso(max(ts)) as last, "id.orig_h" as src, "id.resp_h" as dst,
        "id.resp_p" || '/' || proto as p, max(service) as service, count(*) as times,
        coalesce(sum(orig_bytes), 0)::bigint as sent, coalesce(sum(resp_bytes), 0)::bigint as got
    from (select distinct * exclude (file) from conn)
    where ({_OWN.format('"id.orig_h"')} or {_OWN.format('"id.resp_h"')})
        and (conn_state not in ('S0', 'REJ') or resp_bytes > 0)
    group by all order by got + sent desc, first"""


def _needle(subject: Network) -> bytes:
    """Text that every row about it holds: for IPv6, the start of any address in its /64."""
    if subject.version == 4:
        return ".".join(str(subject[0]).split(".")[: subject.prefixlen // 8]).encode()
    groups = [f"{int(group, 16):x}" for group in subject[0].exploded.split(":")]
    groups = groups[: min(4, subject.prefixlen // 16)]
    return ":".join(groups[: [*groups, "0"].index("0")]).encode() or b":"


def _touches(subject: Network, prefix: str | None) -> bool:
    try:
        return subject.overlaps(ip_network(re.sub(r"[][]", "", prefix or ""), strict=False))
    except (ValueError, TypeError):
        return False


def _exemptions(subject: Network, paths: Iterable[Path]) -> Iterator[Row]:
    """The lines that name it, as they are written."""
    for path in paths:
        with suppress(OSError):
            is_usable = path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES
            text = path.read_text("utf-8-sig", "replace") if is_usable else ""
            for number, line in enumerate(text.splitlines(), 1):
                words = re.findall(r"[][0-9a-fA-F]*[.:][][0-9a-fA-F.:/]+", line.partition("#")[0])
                if any(_touches(subject, word) for word in words):
                    yield {"line": f"{path}:{number}", "text": " ".join(line.split())[:200]}


def gather(database: Database, subject: Network, files: list[Path], progress: Progress) -> Row:
    """In the shape of its JSON. `files` are exemption files, beside those that the logs name."""
    for log in ("muster_block", "muster_operator", "muster_exemption"):
        database.load(log, progress)
    ends = queries.address_range(subject)
    database.needle = needle = _needle(subject)
    database.load("conn", progress)
    database.load("notice", progress)
    database.load_alarms_with_needle(progress)
    # The rows of its attackers' incidents need not name it.
    if database.row(f"from muster_alarm where {_OWN.format('dst')} limit 1", ends=ends):
        database.needle = b""
        database.load("muster_incident", progress)
        database.needle = needle
    queries.select(database, queries.Selection([subject]), progress)
    database.run(_ATTACKS, ends=ends)
    incidents = list(queries.incidents(database, None))
    events = list(database.rows(f"select * replace (iso(ts) as ts) from ({_EVENTS})", ends=ends))
    hits = database.rows("select distinct line from muster_exemption order by line")
    paths = dict.fromkeys([*files, *(Path(row["line"].rpartition(":")[0]) for row in hits)])
    for row in database.rows(
        """select distinct iso(ts) as ts, action, prefix as target, reason, iso(until) as until,
               who, why from muster_block where action != 'renew'
           union select iso(ts), action, target, null, iso(until), who, why from muster_operator"""
    ):
        if _touches(subject, row["target"]) or row["target"] in (each["id"] for each in incidents):
            until = row["until"] and f"until {short_time(row['until'])}"
            parts = (
                row["target"],
                row["reason"],
                until,
                row["who"] and f"by {row['who']}",
                row["why"],
            )
            text = ", ".join(filter(None, parts))
            events.append({"ts": row["ts"], "event": row["action"], "text": text})
    return {
        "incidents": incidents,
        "timeline": sorted(events, key=lambda row: (row["ts"], row["event"], row["text"])),
        "connections": list(database.rows(_CONNECTIONS, ends=ends)),
        "attacks": list(queries.incidents(database, None, table="attacks")),
        "exemptions": list(_exemptions(subject, paths)),
    }


def source_report(result: Row, limit: int | None) -> Report:
    incidents, timeline = result["incidents"], result["timeline"]
    where = ", ".join(str(value) for value in result["network"].values() if value)
    summary = (
        f"{result['address']}{where and f' ({where})'} has {counted(len(incidents), 'incident')}"
    )
    attacks, exemptions = result["attacks"], result["exemptions"]
    summary += f", and is a target of {len(attacks):,}" * bool(attacks)
    # A prober's requests must not push out what came of them.
    kept = sorted(timeline, key=lambda row: row["event"] == "request")[:limit]
    sections = [
        *incident_table("Incidents", incidents[:limit], len(incidents)),
        *incident_table("Incidents against it", attacks[:limit], len(attacks)),
        *section("Exemptions", "line text", exemptions, lambda r: [*r.values()], len(exemptions)),
        *section(
            "Timeline",
            "time event detail",
            sorted(kept, key=lambda row: row["ts"]),
            lambda row: (short_time(row["ts"]), row["event"], row["text"]),
            len(timeline),
        ),
        *section(
            "Connections that were answered, largest first",
            "first last from to port service times sent received",
            result["connections"][:limit],
            lambda row: (short_time(row["first"]), short_time(row["last"]), *[*row.values()][2:]),
            len(result["connections"]),
        ),
    ]
    return Report(result["address"], printable(f"{summary}."), ["Times are in UTC."], sections)
