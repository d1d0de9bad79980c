##! The order in which a node stops. Each stage hands its last work to the next.

module Muster::Runtime;

export {
	## Runs first when a node stops. What a detector raises or observes here is still delivered.
	global stop_detectors: hook();

	global stop_incidents: hook();
	global stop_delivery: hook();
	global stop_link: hook();
}

event Muster::Runtime::shutdown()
	{
	hook stop_detectors();
	hook stop_incidents();
	hook stop_delivery();
	hook stop_link();

	# Zeek runs the last events from other nodes when it can no longer answer them.
	if ( has_event_group("Muster::remote") )
		disable_event_group("Muster::remote");
	}

# Other scripts may raise alarms in their own zeek_done, and in the events that
# it queues. This event comes after those.
event zeek_done() &priority=-1000
	{
	event shutdown();
	}
