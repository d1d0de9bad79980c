"""The questions that are asked of the logs. Each answer has the shape of its JSON.

The rows of one incident's lists also have `total_rows`, which is their number before the limit.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from ipaddress import IPv4Network, IPv6Address, IPv6Network

from ..errors import InputError
from .database import Database, Progress, Row

_BUCKET_SECONDS = (1, 10, 60, 300, 900, 3600, 6 * 3600, 86400, 7 * 86400, 365 * 86400)
_MAX_BUCKETS = 200

_INCIDENT = """
    id, note, src, side, [null, 'low', 'medium', 'high'][rank + 1] as severity, state, reason,
    iso(first) as first, iso(last) as last, alarms, logged, served, probes, hosts, local_hosts,
    ports, campaign, list_sort(rules) as rules, answered, found, priority, why, block, acked,
    summary, port_list"""

# An alarm's row is written before its reply's body has come, so only the incident knows.
_SERVED = """(is_success(status) and severity is distinct from 'low'
    and evidence is distinct from 'tunnel' and (select max(served) from selected) > 0)"""

# For rows of notice.log and muster_block.log that name no incident.
_SAME_SOURCE = """coalesce(r.incident, '') in ('', '(empty)')
    and if(shares_its_64(i.src, coalesce(i.side, '')), r.src = i.src,
           source_of(r.src) = source_of(i.src))"""
_BLOCKS = f"""select distinct r.* exclude (file, incident) from muster_block r, selected i
    where r.incident = i.id or ({_SAME_SOURCE} and r.ts >= i.first)"""


@dataclass(frozen=True)
class Selection:
    """Times are in UTC. What is empty or None selects everything."""

    sources: Sequence[IPv4Network | IPv6Network] = ()
    kinds: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None
    id: str | None = None
    priorities: Sequence[str] = ()
    side: str | None = None
    succeeded: bool | None = None
    block: str | None = None


def address_range(network: IPv4Network | IPv6Network) -> list[str]:
    """Its ends, and those of the /64 that holds it, which most IPv6 incidents stand for."""
    wider = network.supernet(max(0, network.prefixlen - 64))
    ends = (network[0], network[-1], wider[0], wider[-1])
    return [f"{int(IPv6Address(f'::ffff:{a}') if a.version == 4 else a):032x}" for a in ends]


def summarise(database: Database, progress: Progress, with_alarms: bool = True) -> None:
    """Reads the logs into the table `incidents`."""
    logs = "muster_incident", "muster_ledger", "muster_block", "muster_operator"
    for log in (*["muster_alarm"] * with_alarms, *logs):
        database.load(log, progress)
    database.run_script("summary.sql")


def narrow(database: Database, selection: Selection) -> None:
    """Leaves the selected incidents in the table `selected`."""
    tests = {
        "sources": """len([ends for ends in $sources
            if address_digits(src) between ends[1] and ends[2]
               or (address_digits(src) between ends[3] and ends[4]
                   and shares_its_64(src, coalesce(side, '')) is false)]) > 0""",
        "kinds": """id in (
            select id from (select id, note from incidents
                            union select incident, note from alarm_groups)
            where list_has_any($kinds,
                [lower(note), lower(split_part(note, '::', -1)), kind_of(note)]))""",
        "since": "last >= $since",
        "until": "first < $until",
        "id": "id = $id",
        "priorities": "list_contains($priorities, priority)",
        "side": "side = $side",
        "succeeded": "(served > 0 or note = 'Muster::Login_After_Guessing') = $succeeded",
        "block": "block = $block",
    }
    # As in exemption files, urls covers web probing.
    kinds = [kind.lower() for kind in selection.kinds]
    given = {
        **vars(selection),
        "priorities": [*selection.priorities] or None,
        "sources": [*map(address_range, selection.sources)] or None,
        "kinds": [*kinds, *["probing"] * ("urls" in kinds)] or None,
    }
    given = {name: value for name, value in given.items() if value is not None}
    conditions = " and ".join(["true", *(tests[name] for name in given)])
    database.run(f"create table selected as from incidents where {conditions}", **given)


def select(database: Database, selection: Selection, progress: Progress) -> None:
    """Does both. For one incident it reads its notices and whole alarms too."""
    summarise(database, progress)
    narrow(database, selection)
    if selection.id is None:
        return
    if not database.row("from selected"):
        raise InputError(
            f"--id {selection.id}: no such incident in these logs; list them without --id"
        )
    database.load("notice", progress)
    database.load_whole_alarms(progress)
    database.run(
        """update selected set rules = list_distinct(
               list_concat(rules, (select list(distinct rule) from muster_alarm)))"""
    )


def totals(database: Database) -> Row:
    sums = (f"coalesce(sum({name}), 0) as {name}" for name in "alarms logged served probes".split())
    return database.row(f"select count(*) as incidents, {', '.join(sums)} from selected")


def contents(database: Database) -> Row:
    """What the logs hold, whatever is selected."""
    return database.row(
        """select $files as files, count(*) as incidents, coalesce(sum(logged), 0) as alarm_rows,
               (select coalesce(sum(len(alarms)), 0) from alarm_groups) - alarm_rows as repeated,
               count(*) filter (state = 'unknown') as incidents_without_rows,
               list_sort(coalesce(list(distinct note), [])) as notes
           from incidents""",
        files=sum(file.log not in ("conn", "muster_exemption") for file in database.files),
    )


def ledger(database: Database) -> Row | None:
    """Summed over the last row of each run of each node."""
    sums = (f"sum({name}) as {name}" for name in "raised delivered pending folded shed".split())
    return (
        database.row(
            f"""select {", ".join(sums)} from (
                    from muster_ledger qualify row_number() over (
                        partition by run order by raised desc, delivered desc, ts desc) = 1)
                having count(*) > 0"""
        )
        or None
    )


def incidents(
    database: Database, limit: int | None, condition: str = "true", table: str = "selected"
) -> Iterator[Row]:
    return database.rows(
        f"""select {_INCIDENT} from {table} i where {condition}
            order by acked, priority_rank(priority) desc, rank desc, served desc,
                alarms + probes desc, i.first, id
            limit $limit""",
        limit=limit,
    )


def background(database: Database) -> Iterator[Row]:
    return database.rows(
        """select note, count(*) as incidents, count(distinct src) as sources,
               sum(alarms)::bigint as alarms, sum(probes)::bigint as probes,
               arg_max(src, (alarms + probes, src)) as busiest
           from selected where priority = 'background' group by note
           order by incidents desc, note"""
    )


def activity(database: Database) -> tuple[int, list[Row]]:
    """A bucket's seconds, and for each the selected incidents that began in it, by priority."""
    seconds = _bucket_seconds(database, "select first as ts from selected")
    query = """select time_bucket(to_seconds($seconds), first) as ts,
                   priority_rank(priority) as series, count(*) as n from selected group by all"""
    return seconds, list(database.rows(query, seconds=seconds))


def alarm_activity(database: Database) -> tuple[int, list[Row]]:
    """The same for one incident's alarms, by whether they were served."""
    seconds = _bucket_seconds(database, "from muster_alarm")
    query = f"""select time_bucket(to_seconds($seconds), ts) as ts, {_SERVED} as series,
                   count(*) as n from muster_alarm group by all"""
    return seconds, list(database.rows(query, seconds=seconds))


def probe_activity(database: Database) -> tuple[int, list[Row]]:
    """The same for one incident's probes, at the times of the rows that counted them."""
    rows = """select r.last as ts, max(r.probes) as total from muster_incident r
              join selected using (id) group by all"""
    seconds = _bucket_seconds(database, rows)
    query = f"""select time_bucket(to_seconds($seconds), ts) as ts, 0 as series, sum(n) as n from (
                    select ts, total - lag(total, 1, 0) over (order by ts) as n from ({rows}))
                where n > 0 group by all"""
    return seconds, list(database.rows(query, seconds=seconds))


def _bucket_seconds(database: Database, rows: str) -> int:
    span = database.row(f"select coalesce(epoch(max(ts) - min(ts)), 0) as span from ({rows})")
    fitting = (each for each in _BUCKET_SECONDS if span["span"] < each * _MAX_BUCKETS)
    return next(fitting, _BUCKET_SECONDS[-1])


def blocks(database: Database, limit: int | None) -> Iterator[Row]:
    return database.rows(
        f"""select * replace (iso(ts) as ts, iso(until) as until), count(*) over () as total_rows
            from ({_BLOCKS}) order by ts limit $limit""",
        limit=limit,
    )


def timeline(database: Database, limit: int | None) -> Iterator[Row]:
    """With a limit, updates and renewals are left out first."""
    query = f"""
        with events as (
            select r.ts, if(r.state = 'open', 0, 3) as place, r.state as event,
                concat_ws(', ', r.reason, format('alarms {{:,}}', r.alarms),
                    case when r.probes > 0 then format('probes {{:,}}', r.probes) end,
                    format('hosts {{:,}}', r.hosts), format('ports {{:,}}', r.ports)) as text
            from muster_incident r join selected using (id)
            union
            select r.ts, 1, 'notice', concat_ws(': ', r.note, r.msg) from notice r, selected i
            where r.incident = i.id or ({_SAME_SOURCE} and kind_of(r.note) = kind_of(i.note)
                and r.ts between i.first and i.last)
            union
            select ts, 2, action, concat_ws(', ', prefix, reason) from ({_BLOCKS})),
        kept as (
            select *, count(*) over () as total_rows from events
            order by event in ('update', 'renew'), ts desc limit $limit)
        select iso(ts) as ts, event, text, total_rows from kept order by kept.ts, place, text"""
    return database.rows(query, limit=limit)


def requests(database: Database, limit: int | None, served: bool) -> Iterator[Row]:
    """Like requests are one row."""
    query = f"""
        select iso(min(ts)) as first, iso(max(ts)) as last, count(*) as times, dst, p, host, uri,
            status, rule, count(*) over () as total_rows
        from muster_alarm where uri is not null and ({_SERVED} or not $served)
        group by dst, p, host, uri, status, rule order by min(ts), uri, dst limit $limit"""
    return database.rows(query, limit=limit, served=served)


def answered(database: Database, limit: int | None) -> Iterator[Row]:
    """The servers that replied to a request, and the targets that answered a scanner."""
    query = f"""
        select target, sum(replies) as replies, sum(served) as served,
            count(*) over () as total_rows
        from (
            select concat(if(':' in dst, '[' || dst || ']', dst), ':' || p || '/tcp') as target,
                1 as replies, {_SERVED}::integer as served
            from muster_alarm where status is not null and dst is not null
            union all
            select unnest(answered), null, null from selected)
        group by target order by served desc, replies desc, target limit $limit"""
    return database.rows(query, limit=limit)


def alarms(database: Database, limit: int | None, requests_too: bool) -> Iterator[Row]:
    query = """
        select * exclude (file, incident) replace (iso(ts) as ts), count(*) over () as total_rows
        from muster_alarm a where uri is null or $requests order by a.ts, id limit $limit"""
    return database.rows(query, limit=limit, requests=requests_too)
