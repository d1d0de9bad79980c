##! Updates and closes incidents when that is due. Zeek's own timers will not do, since
##! in a cluster that reads files the manager goes by the workers' clock.

@load ./incidents

module Muster::Incidents;

const slot_seconds = 5.0;

# The row that opens an incident tells only of its first alarm.
const first_update_after = 30sec;

# The incidents that are due in each slot of time, by their keys.
global slots: table[count] of set[string, addr] &default_insert=set();
global current_slot = 0;

# Those whose slot has come.
global overdue: vector of any;

function slot_at(ts: time): count
	{
	return double_to_count(|ts| / slot_seconds);
	}

function idle_at(incident: Incident): time
	{
	return Muster::Runtime::later(incident$heard, incident$info$last) +
	    Muster::incident_idle_timeout;
	}

function update_at(incident: Incident): time
	{
	return incident$written + ( incident$was_updated ?
	    Muster::incident_update_interval : min_interval(
	    Muster::incident_update_interval, first_update_after) );
	}

hook unschedule(incident: Incident)
	{
	if ( incident$slot in slots )
		delete slots[incident$slot][incident$detector, incident$key];
	}

hook reschedule(incident: Incident)
	{
	hook unschedule(incident);
	incident$slot = 1 + slot_at(incident$changed && update_at(incident) < idle_at(
	    incident) ? update_at(incident) : idle_at(incident));
	add slots[incident$slot][incident$detector, incident$key];
	}

hook reschedule_all()
	{
	overdue = cap$entries[0:];
	}

function look_at_next(): bool
	{
	if ( |overdue| == 0 )
		return F;

	local incident = overdue[-1] as Incident;

	overdue[-1 :] = vector();

	if ( incident$info$state == "closed" )
		return T;

	if ( Muster::Runtime::now() > idle_at(incident) )
		{
		close_incident(incident, "idle");
		return T;
		}

	if ( incident$changed && Muster::Runtime::now() >= update_at(incident) )
		write_row(incident, "update", Muster::Runtime::now());

	hook reschedule(incident);
	return T;
	}

# After the detectors, which may still report what came before a gap in the traffic.
hook Muster::Runtime::expire() &priority=-5
	{
	if ( |slots| + |overdue| == 0
	    || current_slot == slot_at(Muster::Runtime::now()) )
		return;

	current_slot = slot_at(Muster::Runtime::now());

	for ( slot in table_keys(slots) as set[count] )
		if ( slot <= current_slot )
			{
			for ( [detector, key] in slots[slot] )
				overdue[|overdue|] = incidents[detector, key];

			delete slots[slot];
			}

	Muster::Runtime::in_slices("incidents", look_at_next);
	}

event zeek_init()
	{
	Muster::Runtime::follow_options(vector("Muster::incident_idle_timeout",
	    "Muster::incident_update_interval"), function()
		{
		hook reschedule_all();
		});
	}
