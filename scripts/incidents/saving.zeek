##! Keeps the open incidents in the state store.

@load ../state
@load ./incidents

module Muster::Incidents;

type SavedIncident: record {
	id: string;
	detector: string;
	# Its row as JSON, since its note's script may be gone when this is read.
	info: string &optional;
	written: time;
	# Unset if it has had no alarm.
	noticed: time &optional;
	hosts: Distinct &optional;
	ports: Distinct &default=Distinct();
	answered: set[string] &optional;
	changed: bool &default=F;
	# None of its alarms was serious.
	is_doubted: bool &default=F;

	# Format 1 has these in place of *hosts* and *info*.
	remote_hosts: Distinct &optional;
	local_hosts: Distinct &optional;
	note: string &optional;
	src: addr &optional;
	first: time &optional;
	last: time &optional;
	alarms: count &optional;
	probes: count &optional;
	severity: string &optional;
	campaign: string &optional;
	rules: vector of string &optional;
	served: count &optional;
	found: vector of string &optional;
	priority: string &optional;
	why: string &optional;
};

redef record Muster::State::Commit += {
	incidents: vector of SavedIncident &optional;
	closed_incidents: vector of string &optional;
};

# Of those that the cap lists.
global to_rewrite = 0;

# By id, while the commits are read.
global restorable: table[string] of SavedIncident;

# Nodes deliver their backlogs first, which may belong to incidents that look idle.
const restart_grace = 1min;

function saved_form(incident: Incident): SavedIncident
	{
	local saved = SavedIncident($id=incident$info$id, $detector=incident$detector,
	    $info=to_json(incident$info), $written=incident$written,
	    $hosts=counted(incident$hosts), $ports=counted(incident$ports),
	    $changed=incident$changed, $is_doubted=! incident$is_serious);

	if ( incident?$alarm )
		saved$noticed = incident$noticed;

	if ( incident?$answered )
		saved$answered = incident$answered;

	return saved;
	}

function joined(inside: Distinct, outside: Distinct): Distinct
	{
	local all = Distinct($values=set(), $inside=counted(Targets(
	    $exact=inside))$at_least, $at_least=inside$at_least + counted(
	    Targets($exact=outside))$at_least);

	for ( _, part in vector(inside, outside) )
		if ( part?$values || part?$only )
			all$values = all$values | ( part?$values ? part$values : set(part$only) );

	return all;
	}

# Format 1 has most of a row's fields under the same names.
function upgrade(saved: SavedIncident)
	{
	saved$hosts = joined(saved?$local_hosts ? saved$local_hosts : Distinct(),
	    saved?$remote_hosts ? saved$remote_hosts : Distinct());
	saved$is_doubted = saved$is_doubted || ( saved?$severity && saved$severity ==
	    "low" );

	local was_served = saved?$served && saved$served > 0;

	if ( ! saved?$why
	    && ( was_served || ( side_of(saved$src) == "local" && saved?$noticed && ! saved$is_doubted ) ) )
		{
		saved$priority = "urgent";
		saved$why = was_served ? "it was served what it asked for" :
		    "its source is local";
		}

	# The fields that mean something else in a row get other names.
	saved$info = "{\"ts\":0.0,\"state\":\"\",\"side\":\"\"," + subst_string(
	    subst_string(subst_string(to_json(saved)[1:], "hosts\":{", "_\":{"),
	    "\"ports\":{", "\"_\":{"), "\"answered\":[", "\"_\":[");
	}

function restore_incident(saved: SavedIncident, info: Muster::IncidentInfo)
	{
	local incident = Incident($info=info, $detector=saved$detector,
	    $key=Muster::Runtime::source_key(info$src),
	    $noticed=saved?$noticed ? saved$noticed : info$last,
	    $written=saved$written, $changed=saved$changed, $hosts=restored(
	    saved$hosts, Muster::host_sample_step), $ports=restored(saved$ports, 1),
	    $is_serious=saved?$noticed && ! saved$is_doubted, $heard=Muster::Runtime::timestamp() + restart_grace - Muster::incident_idle_timeout);

	info$state = "update";
	info$side = side_of(info$src);

	if ( saved?$noticed )
		incident$alarm = Muster::Alarm($ts=info$first, $note=info$note,
		    $src=info$src);

	if ( saved?$answered )
		incident$answered = saved$answered;

	# The source was seen again before the store could be opened.
	if ( [incident$detector, incident$key] in incidents )
		finish_incident(incident, "replaced");
	else
		add_incident(incident);
	}

hook Muster::State::saving(changes: Muster::State::Commit)
	{
	to_rewrite = min_count(to_rewrite, |cap$entries|);

	local stay = to_rewrite - min_count(to_rewrite, Muster::State::rewrite_step +
	    |unsaved|);

	while ( to_rewrite > stay )
		mark_unsaved(cap$entries[--to_rewrite] as Incident);

	if ( |unsaved| == 0 )
		return;

	local kept: vector of SavedIncident = vector();
	local closed: vector of string = vector();

	for ( _, incident in unsaved )
		{
		incident$is_unsaved = F;

		if ( incident$info$state == "closed" )
			closed += incident$info$id;
		else
			kept += saved_form(incident);

		changes$size += 1 + ( incident$hosts$bytes + incident$ports$bytes ) / ( 20 *
		    value_bytes );
		}

	changes$incidents = kept;
	changes$closed_incidents = closed;

	unsaved = vector();
	}

hook Muster::State::rewriting()
	{
	to_rewrite = |cap$entries|;
	}

hook Muster::State::rewritten()
	{
	if ( to_rewrite > 0 )
		break;
	}

hook Muster::State::restoring(changes: Muster::State::Commit)
	{
	if ( ! changes?$incidents )
		return;

	for ( _, saved in changes$incidents )
		restorable[saved$id] = saved;

	for ( _, id in changes$closed_incidents )
		delete restorable[id];
	}

# An incident whose detector is no longer loaded cannot be logged.
hook Muster::State::restored()
	{
	is_restoring = T;

	for ( _, saved in restorable )
		{
		if ( ! saved?$info )
			upgrade(saved);

		local row = from_json(saved$info, Muster::IncidentInfo);

		if ( row$valid )
			restore_incident(saved, row$v as Muster::IncidentInfo);
		else
			Muster::Runtime::evictions["incidents"] += 1;
		}

	is_restoring = F;
	restorable = table();
	hook reschedule_all();
	}
