"""One day on one page."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime, timedelta
from ipaddress import ip_network

from ..words import counted
from . import queries
from .database import Database, Progress, Row
from .report import (
    Report,
    background_table,
    incident_table,
    printable,
    section,
    short_time,
)

_IN_PERIOD = "ts >= $since and ts < $until"

# The first release's incidents have no column "served", and the digest reads no alarms.
_SERVED_BY_NOTICE = """
    update incidents i set priority = 'urgent', why = 'it was served what it asked for'
    from notice n where n.note = 'Muster::Sensitive_URL_Served' and n.incident is null
        and i.note = 'Muster::Sensitive_URL' and n.src = i.src
        and n.ts between i.first and i.last + interval 1 minute"""

_LISTS = {
    # A leak has one notice a day, and none under log_only, so its incidents are listed too.
    "succeeded": f"""
        with told as (
            select coalesce(dst, server_in(msg)) as server, min(ts) as ts, src, msg from notice
            where note in ('Muster::Sensitive_URL_Served', 'Muster::Login_After_Guessing')
                and {_IN_PERIOD}
            group by dst, src, msg)
        select * replace (iso(ts) as ts) from (from told union all
            select server_in(summary), last, src, summary
            from selected where (served > 0 or summary like '% logged in to %')
                and summary is not null and src not in (select src from told))
        order by all""",
    "blocks": f"""
        select iso(b.ts) as ts, prefix, if(action = 'block', 'blocked', 'dry run') as state,
            coalesce(b.why, summary, note) as why
        from (select distinct * exclude (file) from muster_block) b
            left join incidents on id = incident
        where (action = 'block' or (action = 'dry-run' and b.reason = 'block')) and {_IN_PERIOD}
        order by all""",
    # Against the earlier days in the logs, of which there must be some.
    "rising_ports": """
        with scans as (select unnest(port_list) as port, src, first, last from incidents
                       where kind_of(note) = 'scans' and first < $until),
            earlier as (select greatest(epoch($since - min(first)) / 86400, 1) as days from scans
                        having min(first) < $since)
        select port, count(distinct src) filter (last >= $since) as sources,
            (count(distinct (src, first::date)) filter (first < $since) / days)::bigint as usual
        from scans, earlier group by port, days
        having sources >= 3 and sources / greatest(epoch($until - $since) / 86400, 1) > 2 * usual
        order by sources - usual desc, port""",
    "local": """
        select src, list_sort(list(distinct note)) as notes, sum(alarms)::bigint as alarms,
            sum(probes)::bigint as probes
        from incidents where side = 'local' and last >= $since and first < $until
        group by src order by sum(alarms + probes) desc, src""",
    # With no earlier logs, everything would be new.
    "new": """
        select what, name, count(distinct src) as sources, min(src) as example from (
            select src, first, 'kind' as what, note as name from incidents
            union all select src, first, 'rule', unnest(rules) from incidents
            union all select src, first, 'open service', unnest(answered) from incidents
            union all select src, first, 'local source', src from incidents where side = 'local')
        where first < $until and exists (from incidents where first < $since)
        group by what, name having min(first) >= $since order by sources desc, what, name""",
    "failed_blocks": f"""
        select iso(min(ts)) as ts, prefix, reason, count(distinct ts) as times from muster_block
        where (action = 'fail' or reason in ('rate-limit', 'table-full')) and {_IN_PERIOD}
        group by prefix, reason order by all""",
    "health": f"""
        select iso(min(ts)) as ts, note, count(distinct ts) as times, arg_max(msg, ts) as msg
        from notice where note in (select unnest($notes)) and {_IN_PERIOD}
        group by note order by all""",
}

_HEALTH_NOTES = (
    "Alarms_Lost Alarms_Not_Logged State_Not_Kept Block_Failed Webhook_Failed Access_Log_Not_Read"
    " Duplicate_Traffic One_Sided_Traffic Unbalanced_Workers Untrusted_Tunnel Unlisted_Proxy"
    " Unseen_Proxy_Protocol Unseen_Connections"
).split()


# An operator who exempts a source has dealt with its incidents.
_EXEMPTED = "select distinct target, ts from muster_operator where action = 'exempt'"


def gather(
    database: Database, since: datetime | None, until: datetime | None, progress: Progress
) -> Row:
    """In the shape of its JSON. By default the day is the last one that the logs have."""
    queries.summarise(database, progress, with_alarms=False)
    database.load("notice", progress)
    database.run(_SERVED_BY_NOTICE)
    for row in list(database.rows(_EXEMPTED)):
        with suppress(ValueError):
            low, high, *_ = queries.address_range(ip_network(row["target"]))
            database.run(
                """update incidents set acked = true where priority != 'background'
                   and first <= $ts and address_digits(src) between $low and $high""",
                low=low,
                high=high,
                ts=row["ts"],
            )
    if until is None:
        newest = database.row("select max(ts) as ts from newest")["ts"] or since or datetime.min
        until = max(newest, since or newest) + timedelta(seconds=1)
    since = since or max(until, datetime.min + timedelta(days=1)) - timedelta(days=1)
    queries.narrow(database, queries.Selection(since=since, until=until))
    result: Row = {
        "since": f"{since.isoformat()}Z",
        "until": f"{until.isoformat()}Z",
        "incidents": list(queries.incidents(database, None, "priority != 'background'")),
        "background": list(queries.background(database)),
        "ledger": queries.ledger(database),
    }
    for name, query in _LISTS.items():
        notes = {"notes": [f"Muster::{each}" for each in _HEALTH_NOTES]} if name == "health" else {}
        result[name] = list(database.rows(query, since=since, until=until, **notes))
    return result


def _cells(row: Row) -> list[str | int | None]:
    def shown(name: str, value: str | int | list[str] | None) -> str | int | None:
        text = ", ".join(value) if isinstance(value, list) else value
        if not isinstance(text, str):
            return text
        return short_time(text) if name == "ts" else text.replace("Muster::", "")

    return [shown(name, value) for name, value in row.items()]


def digest_report(result: Row, limit: int | None) -> Report:
    incidents = result["incidents"]
    waiting = [row for row in incidents if not row["acked"]]
    urgent = sum(row["priority"] == "urgent" for row in waiting)
    background = sum(row["incidents"] for row in result["background"])
    summary = (
        f"{urgent:,} urgent, {len(waiting) - urgent:,} to review, {background:,} in the background."
    )
    notes = [f"From {short_time(result['since'])} to {short_time(result['until'])} UTC."]
    if len(waiting) < len(incidents):
        notes.append(
            f"{counted(len(incidents) - len(waiting), 'incident')} acknowledged or exempted."
        )
    if not result["ledger"]:
        notes.append("These logs have no ledger, so Muster may not have run.")
    elif result["ledger"]["shed"]:
        notes.append(f"The ledger shows {counted(result['ledger']['shed'], 'lost alarm')}.")
    elif not result["health"] and not result["failed_blocks"]:
        notes.append("Muster has reported no fault of its own.")
    sections = [*incident_table("Look at these", waiting[:limit], len(waiting))]
    for name, title, header in (
        ("succeeded", "What succeeded, by server", "server time source what"),
        ("blocks", "Blocks", "time prefix state why"),
        ("rising_ports", "Ports with more scanners than on earlier days", "port sources usual"),
        ("local", "Local offenders", "source kinds alarms probes"),
        ("new", "Not in the earlier logs", "what name sources example"),
        ("failed_blocks", "Blocks that failed", "first prefix reason times"),
        ("health", "Muster's own health", "first notice times latest"),
    ):
        sections += section(title, header, result[name][:limit], _cells, len(result[name]))
    sections += background_table(result["background"])
    return Report("Muster's digest", summary, [*map(printable, notes)], sections, waiting[:limit])
