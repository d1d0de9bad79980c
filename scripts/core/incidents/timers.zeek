##! Walks through the incidents now and then, and updates or closes those that are due. Zeek's own
##! timers will not do, since in a cluster that reads files the manager goes by the workers' clock.

@load ./incidents

module Muster::Incidents;

# The row that opens an incident tells only of its first alarm.
const first_update_after = 30sec;

# The pause between two walks grows with the incidents, so that walking costs next to nothing.
const least_pause = 5sec;
const pause_per_incident = 50msec;
const longest_pause = 1min;

global next_walk = Muster::Runtime::time_zero;

function close_or_update(entry: any)
	{
	local incident = entry as Incident;
	local now = Muster::Runtime::now();

	if ( incident$info$state == "closed" )
		return;

	if ( now - Muster::Runtime::later(incident$heard, incident$info$last) >
	    Muster::incident_idle_timeout )
		close_incident(incident, "idle");
	else if ( incident$changed
	    && now - incident$written >= ( incident$was_updated ? Muster::incident_update_interval : min_interval(Muster::incident_update_interval, first_update_after) ) )
		write_row(incident, "update", now);
	}

# After the detectors, which may still report what came before a gap in the traffic.
hook Muster::Runtime::expire() &priority=-5
	{
	if ( |incidents| == 0 || Muster::Runtime::now() < next_walk )
		return;

	next_walk = Muster::Runtime::now() + min_interval(least_pause + |incidents| *
	    pause_per_incident, longest_pause);
	Muster::Runtime::for_each("incidents", cap$entries[0:], close_or_update);
	}
