##! Keeps the open incidents in the state store.

@load ../state
@load ./incidents

module Muster::Incidents;

export {
	## What the store has of an incident. An alarm's text may hold a secret, so it has none.
	type SavedIncident: record {
		info: Muster::IncidentInfo;
		detector: string;
		written: time;
		## Unset if it has had no alarm.
		noticed: time &optional;
		hosts: Distinct;
		ports: Distinct;
		changed: bool;
		is_serious: bool;
		subjects: set[string] &default=set();
	};

	## The incident's id follows.
	const incident_keys = "Muster/incident/";
}

# Nodes deliver their backlogs first, which may belong to incidents that look idle.
const restart_grace = 1min;

function save(incident: Incident)
	{
	update_counts(incident);
	delete incident$info$summary;

	local saved = SavedIncident($info=incident$info, $detector=incident$detector,
	    $written=incident$written, $hosts=incident$hosts$exact,
	    $ports=incident$ports$exact, $changed=incident$changed,
	    $is_serious=incident$is_serious, $subjects=incident$subjects);

	if ( incident?$alarm )
		saved$noticed = incident$noticed;

	Muster::State::put(incident_keys + incident$info$id, saved, 365days);
	}

hook Muster::State::saving()
	{
	for ( id, incident in unsaved )
		if ( incident$info$state == "closed" )
			Muster::State::erase(incident_keys + id);
		else
			save(incident);

	clear_table(unsaved);
	}

function restore_incident(saved: SavedIncident)
	{
	local info = saved$info;
	local incident = Incident($info=info, $detector=saved$detector,
	    $key=Muster::Runtime::source_key(info$src),
	    $noticed=saved?$noticed ? saved$noticed : info$last,
	    $written=saved$written, $changed=saved$changed, $hosts=restored(
	    saved$hosts, Muster::host_sample_step), $ports=restored(saved$ports, 1),
	    $is_serious=saved$is_serious, $subjects=saved$subjects, $heard=Muster::Runtime::timestamp() + restart_grace - Muster::incident_idle_timeout);

	info$side = side_of(info$src);

	if ( saved?$noticed )
		incident$alarm = Muster::Alarm($ts=info$first, $note=info$note,
		    $src=info$src);

	if ( info?$answered )
		incident$answered = info$answered as set[string];

	# The source was seen again before the store could be opened.
	if ( [incident$detector, incident$key] in incidents )
		finish_incident(incident, "replaced");
	else
		add_incident(incident);
	}

# An incident whose script is no longer loaded cannot be read, and is left out.
hook Muster::State::restored()
	{
	is_restoring = T;

	for ( id, saved in Muster::State::get_all(incident_keys, SavedIncident) )
		if ( id !in open_ids && id !in unsaved )
			restore_incident(saved as SavedIncident);

	is_restoring = F;
	hook reschedule_all();
	}
