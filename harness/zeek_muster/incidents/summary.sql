-- Makes the table of incidents from the rows of muster_incident.log and muster_alarm.log.

create table latest as
select * from muster_incident where rowid in (
    select arg_max(rowid, (state = 'closed', last, served, priority_rank(priority), ts, alarms, probes))
    from muster_incident group by id);

-- After a restart, an incident's rows may have no summary until its next alarm.
update latest set summary = told from (
    select id as told_id, arg_max(summary, ts) as told from muster_incident
    where summary is not null and id in (select id from latest where summary is null) group by id)
where id = told_id;

-- A row from the future is a clock's mistake, and says nothing of how far the logs go.
create view newest as
select max(ts) as ts from (select ts from muster_ledger union all select ts from muster_incident)
where ts < utc_now() + interval 10 minute;

-- Older logs do not name an alarm's incident. It is then the latest of its source and kind
-- that had begun, unless that one ended earlier. Alarms that fit none get an incident of their
-- own, with an id made from their source and kind.
create table spans as
with listed as (
    select id, source_of(src) as source, kind_of(note) as kind, first,
        row_number() over in_order as place,
        lead(first, 1, 'infinity'::timestamp) over in_order as next,
        least(next, case when state = 'closed' then last + interval 1 microsecond end) as stop
    from latest where exists (from alarm_groups where incident is null)
    window in_order as (partition by source_of(src), kind_of(note) order by first, last))
select source, kind, id, first as start, stop from listed
union all select source, kind, null, stop, next from listed where stop < next
union all select source, kind, null, '-infinity'::timestamp, first from listed where place = 1;

insert into alarm_groups
select file, coalesce(id, printf('unlisted-%016x', hash(g.source, g.kind))), note, src, first, last,
    [a for a in alarms if start is null or (a.ts >= start and a.ts < stop)]
from (select *, source_of(src) as source, kind_of(note) as kind
      from alarm_groups where incident is null) g
left join spans on g.source = spans.source and g.kind = spans.kind
    and g.last >= start and g.first < stop;

delete from alarm_groups where incident is null or len(alarms) = 0;

create table counted as
select number, count(*) as alarms, count_if(is_served) as served, max(rank) as rank,
    min(ts) as first, max(ts) as last
from (
    select min(number::integer) as number, ts, max(rank) as rank, bool_or(is_served) as is_served
    from (select rowid as number, unnest(alarms, recursive := true) from alarm_groups)
    group by key, ts)
group by number;

create table logged as
select incident as id, arg_min(note, c.first) as note, arg_min(src, c.first) as src,
    min(c.first) as first, max(c.last) as last, sum(c.alarms)::bigint as alarms,
    sum(served)::bigint as served, max(rank) as rank
from counted c join alarm_groups on alarm_groups.rowid = number
group by incident;

-- An incident's row counts folded alarms, which have no rows, but may be minutes old.
-- Logs from before the column "served" have only their statuses to go by.
create table counts as
select id, coalesce(i.note, a.note) as note, coalesce(i.src, a.src) as src, side,
    greatest(severity_rank(i.severity), a.rank) as rank,
    case state when 'update' then 'open' else coalesce(state, 'unknown') end as state, reason,
    least(i.first, a.first) as first, greatest(i.last, a.last) as last,
    greatest(i.alarms, a.alarms, 0) as alarms, coalesce(a.alarms, 0) as logged,
    coalesce(i.served, if(i.id is not null or id like 'unlisted-%', a.served, 0), 0) as served, coalesce(probes, 0) as probes,
    hosts, local_hosts, ports, campaign, coalesce(rules, []) as rules,
    coalesce(answered, []) as answered, coalesce(found, []) as found, priority, why, summary,
    coalesce(port_list, []) as port_list
from latest i full join logged a using (id);

create table last_blocks as
select incident as id, arg_max(action, (ts, action = 'end')) as action, arg_max(until, ts) as until
from muster_block where action in ('block', 'renew', 'restore', 'end') group by incident;

-- A running Muster writes its ledger every minute, and closes an incident after an idle hour.
-- Logs from before the column "priority" get the one that their other columns show.
create table incidents as
select c.* replace (
    if(state = 'open' and (newest < utc_now() - interval 10 minute or last < newest - interval 1 day),
       'unclosed', state) as state,
    coalesce(priority, if(served > 0 or side = 'local', 'urgent', 'background')) as priority,
    if(priority is not null, why, case when served > 0 then 'it was served what it asked for'
        when side = 'local' then 'its source is local' end) as why),
    case when b.action is null then 'none'
         when b.action = 'end' or b.until < utc_now() then 'ended' else 'active' end as block,
    id in (select target from muster_operator where action = 'ack') as acked
from counts c left join last_blocks b using (id), (select max(ts) as newest from newest);

drop table counts;
drop table spans;
drop table counted;
drop table logged;
drop table latest;
