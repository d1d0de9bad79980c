-- Makes the table of incidents from the rows of muster_incident.log and muster_alarm.log.

create table latest as
select * from muster_incident where rowid in (
    select arg_max(rowid, (ts, state = 'closed', alarms, probes)) from muster_incident group by id);

-- Older logs do not name an alarm's incident. It is then the latest of its source and kind
-- that had begun, unless that one ended earlier. Alarms that fit none get an incident of their
-- own, with an id made from their source and kind.
create table unnamed as
select rowid as number, hash(source_of(src), kind_of(note)) as owner
from alarm_groups where incident is null;

insert into alarm_groups
select g.file, coalesce(latest.id, printf('unlisted-%016x', found.owner)), g.note, g.src,
    found.alarms
from (
    select a.number, a.owner, case when a.alarm.ts <= i.ended then i.number end as incident,
        list(a.alarm) as alarms
    from (select number, owner, unnest(alarms) as alarm
          from unnamed join alarm_groups on alarm_groups.rowid = number) a
    asof left join (
        select rowid as number, hash(source_of(src), kind_of(note)) as owner, first,
            if(state = 'closed', last, 'infinity') as ended
        from latest where exists (from unnamed)) i
    on a.owner = i.owner and a.alarm.ts >= i.first
    group by all) found
join alarm_groups g on g.rowid = found.number
left join latest on latest.rowid = found.incident;

delete from alarm_groups where incident is null;

create table counted as
select number, count(*) as alarms, count_if(is_served) as served, max(rank) as rank,
    min(ts) as first, max(ts) as last
from (
    select min(number::integer) as number, ts, max(rank) as rank, bool_or(is_served) as is_served
    from (select rowid as number, unnest(alarms, recursive := true) from alarm_groups)
    group by key, ts)
group by number;

create table logged as
select incident as id, arg_min(note, first) as note, arg_min(src, first) as src,
    min(first) as first, max(last) as last, sum(counted.alarms)::bigint as alarms,
    sum(served)::bigint as served, max(rank) as rank
from counted join alarm_groups on alarm_groups.rowid = number
group by incident;

-- An incident's row counts folded alarms, which have no rows, but may be minutes old.
create table incidents as
select id, coalesce(i.note, a.note) as note, coalesce(i.src, a.src) as src, side,
    greatest(severity_rank(i.severity), a.rank) as rank,
    case state when 'update' then 'open' else coalesce(state, 'unknown') end as state, reason,
    least(i.first, a.first) as first, greatest(i.last, a.last) as last,
    greatest(i.alarms, a.alarms, 0) as alarms, coalesce(a.alarms, 0) as logged,
    greatest(i.served, a.served, 0) as served, coalesce(probes, 0) as probes,
    hosts, local_hosts, ports, campaign, coalesce(rules, []) as rules,
    coalesce(answered, []) as answered
from latest i full join logged a using (id);

drop table unnamed;
drop table counted;
drop table logged;
drop table latest;
