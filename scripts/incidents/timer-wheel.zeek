##! Updates and closes incidents when that is due. They are scheduled by time, so
##! that the work for one does not grow with the number that are open.

@load ./incidents

module Muster::Incidents;

const slot_seconds = 5.0;

# The row that opens an incident tells only of its first alarm.
const first_update_after = 30sec;

# After a longer jump of the clock it is quicker to look at every incident.
const max_slots_at_once = 1000;

global wheel: table[count] of vector of Incident &default_insert=vector();
global current_slot = 0;

# The wheel turns up to this time.
global wheel_time = Muster::Runtime::time_zero;

# Of the incidents that the cap lists.
global to_reschedule = 0;

# The options that the wheel was filled by.
global wheel_idle_timeout = 0sec;
global wheel_update_interval = 0sec;

function slot_at(ts: time): count
	{
	return double_to_count(|ts| / slot_seconds);
	}

function idle_at(incident: Incident): time
	{
	return ( incident$heard > incident$info$last ? incident$heard :
	    incident$info$last ) + Muster::incident_idle_timeout;
	}

function update_at(incident: Incident): time
	{
	return incident$written + ( incident$was_updated ?
	    Muster::incident_update_interval : min_interval(
	    Muster::incident_update_interval, first_update_after) );
	}

hook unschedule(incident: Incident)
	{
	if ( incident$slot == 0 )
		return;

	local scheduled = wheel[incident$slot];

	scheduled[-1]$place = incident$place;
	scheduled[incident$place] = scheduled[-1];
	scheduled[-1 :] = vector();

	if ( |scheduled| == 0 )
		delete wheel[incident$slot];

	incident$slot = 0;
	}

hook reschedule(incident: Incident)
	{
	local due = idle_at(incident);

	if ( incident$changed && update_at(incident) < due )
		due = update_at(incident);

	local slot = max_count(slot_at(due), current_slot) + 1;

	if ( slot == incident$slot )
		return;

	hook unschedule(incident);
	incident$slot = slot;
	incident$place = |wheel[incident$slot]|;
	wheel[incident$slot] += incident;
	}

hook reschedule_all()
	{
	wheel_idle_timeout = Muster::incident_idle_timeout;
	wheel_update_interval = Muster::incident_update_interval;
	to_reschedule = |cap$entries|;
	}

function look_at(incident: Incident)
	{
	if ( incident$info$state == "closed" )
		return;

	if ( wheel_time > idle_at(incident) )
		{
		close_incident(incident, "idle");
		return;
		}

	if ( incident$changed && wheel_time >= update_at(incident) )
		write_row(incident, "update", wheel_time);

	hook reschedule(incident);
	}

function turn_wheel(): bool
	{
	to_reschedule = min_count(to_reschedule, |cap$entries|);

	if ( to_reschedule > 0 )
		look_at(cap$entries[--to_reschedule] as Incident);
	else if ( current_slot in wheel )
		look_at(wheel[current_slot][-1]);
	else if ( current_slot < slot_at(wheel_time) )
		++current_slot;
	else
		return F;

	return T;
	}

# After the detectors, which may still report what came before a gap in the traffic.
hook Muster::Runtime::expire() &priority=-5
	{
	if ( |incidents| == 0 )
		return;

	wheel_time = Muster::Runtime::now();

	local last = slot_at(wheel_time);

	if ( last < current_slot
	    || last > current_slot + max_slots_at_once
	    || wheel_idle_timeout != Muster::incident_idle_timeout
	    || wheel_update_interval != Muster::incident_update_interval )
		{
		current_slot = last;
		hook reschedule_all();
		}

	Muster::Runtime::in_slices("incidents", turn_wheel);
	}
