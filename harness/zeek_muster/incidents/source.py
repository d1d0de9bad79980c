"""All that the logs say of one address."""

from __future__ import annotations

from ipaddress import IPv4Address, IPv6Address, ip_network

from . import queries
from .database import Database, Progress, Row
from .report import Report, incident_table, printable, section, short_time

_OWN = "if(':' in $a and not shares_its_64($a, ''), source_of({0}) = source_of($a), {0} = $a)"

_EVENTS = f"""
    select first as ts, 'incident' as event,
        concat_ws(', ', id, replace(note, 'Muster::', ''), priority, why) as text from selected
    union all
    select min(ts), 'notice', concat_ws(': ', replace(note, 'Muster::', ''), msg) from notice
    where {_OWN.format("src")} group by note, msg
    union all
    select min(ts), 'request', concat_ws(' ', status, coalesce(host, dst) || uri,
        if(count(*) > 1, format('({{:,}} times)', count(*)), null))
    from muster_alarm where uri is not null and {_OWN.format("src")} group by status, host, dst, uri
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


def _needle(address: IPv4Address | IPv6Address) -> bytes:
    """Text that every row about it holds: for IPv6, the start of any address in its /64."""
    if address.version == 4:
        return str(address).encode()
    groups = [f"{int(group, 16):x}" for group in address.exploded.split(":")[:4]]
    return ":".join(groups[: [*groups, "0"].index("0")]).encode() or b":"


def gather(database: Database, address: IPv4Address | IPv6Address, progress: Progress) -> Row:
    """In the shape of its JSON."""
    for log in ("muster_block", "muster_operator"):
        database.load(log, progress)
    database.needle = _needle(address)
    database.load("conn", progress)
    database.load("notice", progress)
    queries.select(database, queries.Selection([ip_network(address)]), progress)
    database.load_whole_alarms(progress)

    def covers(prefix: str | None) -> bool:
        try:
            return address in ip_network(prefix or "")
        except ValueError:
            return False

    incidents = list(queries.incidents(database, None))
    events = list(
        database.rows(f"select * replace (iso(ts) as ts) from ({_EVENTS})", a=str(address))
    )
    for row in database.rows(
        """select distinct iso(ts) as ts, action, prefix as target, reason, iso(until) as until,
               who, why from muster_block where action != 'renew'
           union select iso(ts), action, target, null, iso(until), who, why from muster_operator"""
    ):
        if covers(row["target"]) or any(row["target"] == each["id"] for each in incidents):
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
        "connections": list(database.rows(_CONNECTIONS, a=str(address))),
    }


def source_report(result: Row, limit: int | None) -> Report:
    incidents, timeline = result["incidents"], result["timeline"]
    where = ", ".join(str(value) for value in result["network"].values() if value)
    summary = f"{result['address']}{where and f' ({where})'} has {len(incidents):,} incident"
    # A prober's requests must not push out what came of them.
    kept = sorted(timeline, key=lambda row: row["event"] == "request")[:limit]
    sections = [
        *incident_table("Incidents", incidents[:limit], len(incidents)),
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
    summary = printable(summary + "s" * (len(incidents) != 1) + ".")
    return Report(result["address"], summary, ["Times are in UTC."], sections)
