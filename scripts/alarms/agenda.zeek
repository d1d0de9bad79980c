##! On the manager: updates and closes incidents when that is due. They are filed by
##! time, so that the work for one does not grow with the number that are open.

@load ./incidents

module Muster;

const slot_seconds = 5.0;

# After a longer jump of the clock it is quicker to look at every incident.
const max_slots_at_once = 1000;

# An entry counts only while the incident's own slot agrees.
global agenda: table[count] of vector of Incident;
global slot_taken = 0;

# The options by which the agenda was drawn up.
global agenda_idle_timeout = 0sec;
global agenda_update_interval = 0sec;

function put_on_agenda(incident: Incident)
	{
	local due = incident$info$last + incident_idle_timeout;

	if ( incident$changed && incident$written + incident_update_interval < due )
		due = incident$written + incident_update_interval;

	local slot = double_to_count(|due| / slot_seconds) + 1;

	if ( slot <= slot_taken )
		slot = slot_taken + 1;

	incident$slot = slot;

	if ( slot in agenda )
		agenda[slot] += incident;
	else
		agenda[slot] = vector(incident);
	}

function redraw_agenda()
	{
	clear_table(agenda);
	agenda_idle_timeout = incident_idle_timeout;
	agenda_update_interval = incident_update_interval;

	for ( _, incident in incidents )
		put_on_agenda(incident);
	}

function take_slot(slot: count, now: time)
	{
	local filed = agenda[slot];

	delete agenda[slot];

	for ( _, incident in filed )
		{
		if ( incident$slot != slot )
			next;

		if ( now - incident$info$last > incident_idle_timeout )
			{
			close_incident(incident, "idle");
			next;
			}

		if ( incident$changed && now - incident$written >= incident_update_interval )
			write_incident(incident, "update", now);

		put_on_agenda(incident);
		}
	}

hook sweep()
	{
	if ( |incidents| == 0 )
		return;

	local now = packet_time();
	local last = double_to_count(|now| / slot_seconds);

	if ( last < slot_taken
	    || last > slot_taken + max_slots_at_once
	    || agenda_idle_timeout != incident_idle_timeout
	    || agenda_update_interval != incident_update_interval )
		{
		slot_taken = max_count(last, 1) - 1;
		redraw_agenda();
		}

	while ( slot_taken < last )
		if ( ++slot_taken in agenda )
			take_slot(slot_taken, now);
	}
