##! Keeps the open incidents in the state store.

@load ../state
@load ./incidents

module Muster::Incidents;

type SavedIncident: record {
	id: string;
	detector: string;
	note: string;
	src: addr;
	first: time;
	last: time;
	alarms: count;
	written: time;
	# Unset if it has had no alarm.
	noticed: time &optional;
	probes: count &default=0;
	hosts: Distinct &optional;
	ports: Distinct &default=Distinct();
	# Format 1 has these in place of *hosts*.
	remote_hosts: Distinct &optional;
	local_hosts: Distinct &optional;
	answered: set[string] &optional;
	severity: string &optional;
	campaign: string &optional;
	rules: vector of string &optional;
	served: count &default=0;
	found: vector of string &optional;
	priority: string &optional;
	why: string &optional;
	changed: bool &default=F;
	# None of its alarms was serious.
	is_doubted: bool &default=F;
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
	local info = incident$info;
	local saved = SavedIncident($id=info$id, $detector=incident$detector,
	    $note=cat(info$note), $src=info$src, $first=info$first,
	    $last=info$last, $alarms=info$alarms, $written=incident$written,
	    $probes=info$probes, $served=info$served, $hosts=counted(
	    incident$hosts), $ports=counted(incident$ports),
	    $changed=incident$changed, $is_doubted=! incident$is_serious);

	if ( incident?$alarm )
		saved$noticed = incident$noticed;

	if ( incident?$answered )
		saved$answered = incident$answered;

	if ( info?$severity )
		saved$severity = info$severity;

	if ( info?$campaign )
		saved$campaign = info$campaign;

	if ( info?$rules )
		saved$rules = info$rules;

	if ( info?$found )
		saved$found = info$found;

	if ( info?$why )
		{
		saved$priority = info$priority;
		saved$why = info$why;
		}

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

function restore_incident(saved: SavedIncident, note: Notice::Type)
	{
	local info = Muster::IncidentInfo($ts=saved$written, $id=saved$id, $note=note,
	    $src=saved$src, $state="update", $first=saved$first,
	    $last=saved$last, $alarms=saved$alarms, $side=side_of(saved$src),
	    $probes=saved$probes, $served=saved$served);
	local incident = Incident($info=info, $detector=saved$detector,
	    $key=Muster::Runtime::source_key(saved$src), $noticed=saved$last,
	    $written=saved$written, $changed=saved$changed, $hosts=restored(
	    saved?$hosts ? saved$hosts : joined(saved?$local_hosts ?
	    saved$local_hosts : Distinct(), saved?$remote_hosts ?
	    saved$remote_hosts : Distinct()), Muster::host_sample_step),
	    $ports=restored(saved$ports, 1), $is_serious=saved?$noticed &&
	    ! saved$is_doubted && ! ( saved?$severity && saved$severity == "low" ), $heard=Muster::Runtime::timestamp() + restart_grace - Muster::incident_idle_timeout);

	if ( saved?$noticed )
		{
		incident$noticed = saved$noticed;
		incident$alarm = Muster::Alarm($ts=saved$first, $note=note, $src=saved$src);
		}

	if ( saved?$answered )
		incident$answered = saved$answered;

	if ( saved?$severity )
		info$severity = saved$severity;

	if ( saved?$campaign )
		info$campaign = saved$campaign;

	if ( saved?$rules )
		info$rules = saved$rules;

	if ( saved?$found )
		info$found = saved$found;

	# Format 1 has no priority.
	if ( saved?$why
	    || info$served > 0
	    || ( info$side == "local" && incident$is_serious ) )
		{
		info$priority = saved?$priority ? saved$priority : "urgent";
		info$why = saved?$why ? saved$why : info$served > 0 ?
		    "it was served what it asked for" : "its source is local";
		}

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

hook Muster::State::restored()
	{
	local notes: table[string] of Notice::Type;

	for ( name in enum_names(Notice::Type) )
		notes[name] = from_json(to_json(name), Notice::Type)$v as Notice::Type;

	is_restoring = T;

	# An incident whose detector is no longer loaded cannot be logged.
	for ( _, saved in restorable )
		if ( saved$note in notes )
			restore_incident(saved, notes[saved$note]);
		else
			Muster::Runtime::evictions["incidents"] += 1;

	is_restoring = F;
	restorable = table();
	hook reschedule_all();
	}
