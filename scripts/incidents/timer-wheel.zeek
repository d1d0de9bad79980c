##! Updates and closes incidents when that is due. They are scheduled by time, so
##! that the work for one does not grow with the number that are open.

@load ./incidents

module Muster::Incidents;

const slot_seconds = 5.0;

# The row that opens an incident tells only of its first alarm.
const first_update_after = 30sec;

# After a longer jump of the clock it is quicker to look at every incident.
const max_slots_at_once = 1000;

# An entry counts only while the incident is open and its own slot agrees.
global wheel: table[count] of vector of Incident &default_insert=vector();
global slot_done = 0;

# The options that the wheel was filled by.
global wheel_idle_timeout = 0sec;
global wheel_update_interval = 0sec;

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

hook reschedule(incident: Incident)
	{
	local due = idle_at(incident);

	if ( incident$changed && update_at(incident) < due )
		due = update_at(incident);

	incident$slot = max_count(double_to_count(|due| / slot_seconds), slot_done) + 1;
	wheel[incident$slot] += incident;
	}

# Closed incidents would else stay in memory until their slot.
hook reschedule_all()
	{
	clear_table(wheel);
	wheel_idle_timeout = Muster::incident_idle_timeout;
	wheel_update_interval = Muster::incident_update_interval;

	for ( _, incident in incidents )
		hook reschedule(incident);
	}

function run_slot(slot: count, now: time)
	{
	local scheduled = wheel[slot];

	delete wheel[slot];

	for ( _, incident in scheduled )
		{
		if ( incident$slot != slot || incident$info$state == "closed" )
			next;

		if ( now > idle_at(incident) )
			{
			close_incident(incident, "idle");
			next;
			}

		if ( incident$changed && now >= update_at(incident) )
			write_row(incident, "update", now);

		hook reschedule(incident);
		}
	}

# After the detectors, which may still report what came before a gap in the traffic.
hook Muster::Runtime::expire() &priority=-5
	{
	if ( |wheel| + |incidents| == 0 )
		return;

	local now = Muster::Runtime::now();
	local last = double_to_count(|now| / slot_seconds);

	if ( last < slot_done
	    || last > slot_done + max_slots_at_once
	    || wheel_idle_timeout != Muster::incident_idle_timeout
	    || wheel_update_interval != Muster::incident_update_interval )
		{
		slot_done = max_count(last, 1) - 1;
		hook reschedule_all();
		}

	while ( slot_done < last )
		if ( ++slot_done in wheel )
			run_slot(slot_done, now);
	}
