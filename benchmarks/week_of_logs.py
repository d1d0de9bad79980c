"""A week of hourly, gzipped logs with a known number of alarms, as zeekctl would archive them."""

from __future__ import annotations

import gzip
import sys
from datetime import datetime, timezone
from pathlib import Path

import duckdb

ALARMS, INCIDENTS = 5_000_000, 200_000

_START, _HOURS, _WORKERS = 1_699_920_000, 7 * 24, 4

# Half of the alarms go to every 100th incident, since a few sources make most requests.
_TABLES = f"""
create table alarms as
select *, first + hash(n, 1) % 600000000 / 1e6 as ts, n % {_WORKERS} as worker,
    floor((ts - {_START}) / 3600) as hour
from (
    select n, case when n < {INCIDENTS} then n when n % 2 = 0 then hash(n) % {INCIDENTS}
                   else hash(n) % {INCIDENTS // 100} * 100 end::bigint as owner,
        {_START} + owner * {(_HOURS - 2) * 3600 / INCIDENTS}::double as first,
        hash(n, 2) % 5 as rule, if(hash(n, 3) % 1000 = 0, 200, 404) as status
    from range({ALARMS}) numbers(n))
order by ts;

create macro source(n) as if(n % 20 = 0, printf('2001:db8:%x:%x::1', n // 9999 + 1, n % 9999 + 1),
    printf('244.%d.%d.%d', n // 65536, n // 256 % 256, n % 256));
create macro rule_name(n) as
    ['dotenv', 'git-directory', 'unix-accounts', 'unix-system', 'shell-history'][n::int + 1];

create view muster_alarm as
select round(ts, 6) as ts, printf('a465a182433%d-%d', worker, n) as id,
    'Muster::Sensitive_URL' as note, source(owner) as src, '192.0.2.' || n % 250 as dst, 80 as p,
    'C' || to_base64(unhex(md5(n::varchar)))[:17] as uid, 'worker-' || worker as node,
    rule_name(rule) as rule, 'www' || n % 250 || '.example.com' as host,
    printf('/%x/%s', hash(n, 4) % 65536,
        ['.env', '.git/config', '../../etc/passwd', '../../etc/motd', '.bash_history']
        [rule::int + 1]) as uri,
    status, if(rule < 3, 'high', 'medium') as severity, null as msg, null as sub, null as proxy,
    '1:' || to_base64(unhex(sha1(n::varchar))) as community_id, 'T1595.002' as technique,
    'bcac09e5f8c4-' || owner as incident, hour
from alarms;

create table muster_incident as
select round(ts, 6) as ts, 'bcac09e5f8c4-' || owner as id, 'Muster::Sensitive_URL' as note,
    source(owner) as src, state, round(first, 6) as first, round(least(ts, last), 6) as last,
    case state when 'open' then 1 when 'update' then total // 2 + 1 else total end as alarms,
    0 as probes, least(alarms, 250) as hosts, 1 as ports, hosts as local_hosts, 'remote' as side,
    if(state = 'closed', 'idle', null) as reason, null as answered,
    if(worst < 3, 'high', 'medium') as severity, null as campaign, [rule_name(worst)] as rules,
    served, floor((ts - {_START}) / 3600) as hour
from (select owner, min(ts) as first, max(ts) as last, count(*) as total, min(rule) as worst,
          count(*) filter (status = 200) as served from alarms group by owner),
    lateral (values ('open', first), ('update', first + 300), ('closed', last + 3600))
        states(state, ts)
order by ts;

create table muster_ledger as
select {_START} + 60 * minute + 60 as ts, 'worker-' || worker as node,
    sum(coalesce(total, 0)) over (partition by worker order by minute)::bigint as raised,
    raised as delivered, 0 as pending, 0 as folded, 0 as shed, 0 as resent, 0 as evicted,
    'a465a182433' || worker as run, minute // 60 as hour
from range({_HOURS * 60}) minutes(minute) cross join range({_WORKERS}) workers(worker)
    left join (select floor((ts - {_START}) / 60) as minute, worker, count(*) as total
               from alarms group by all) using (minute, worker)
order by ts;
"""

# What the first release lacks.
_NEWER = {
    "muster_alarm": ["msg", "sub", "proxy", "community_id", "technique", "incident"],
    "muster_incident": ["severity", "campaign", "rules", "served"],
    "muster_ledger": [],
}


def _text(rows: duckdb.DuckDBPyRelation, form: str) -> tuple[str, list[str]]:
    """The header and the lines."""
    if form == "JSON":
        lines = rows.set_alias("r").project("json_merge_patch('{}', to_json(r)) || chr(10)")
        return "", [line for (line,) in lines.fetchall()]
    cells = ", ".join(
        "rules[1]" if name == "rules" else f"coalesce(\"{name}\"::varchar, '-')"
        for name in rows.columns
    )
    lines = rows.project(f"concat_ws(chr(9), {cells}) || chr(10)")
    header = "#separator \\x09\n" + "\t".join(["#fields", *rows.columns]) + "\n"
    return header, [line for (line,) in lines.fetchall()]


def write_week(directory: Path, form: str) -> None:
    """Each file repeats its first ten rows at its end, as after a logger's crash."""
    with duckdb.connect() as database:
        database.execute(_TABLES)
        for hour in range(_HOURS):
            began = datetime.fromtimestamp(_START + 3600 * hour, timezone.utc)
            day = directory / f"{began:%F}"
            day.mkdir(parents=True, exist_ok=True)
            for log, newer in _NEWER.items():
                left_out = ", ".join(["hour", *(newer if form == "first release" else [])])
                rows = database.sql(f"select * exclude ({left_out}) from {log} where hour = {hour}")
                header, lines = _text(rows, form)
                name = f"{log}.{began:%T}-{(hour + 1) % 24:02}:00:00.log.gz"
                text = "".join([header, *lines, *lines[:10]])
                (day / name).write_bytes(gzip.compress(text.encode(), compresslevel=6))


if __name__ == "__main__":
    write_week(Path(sys.argv[1]), sys.argv[2])
