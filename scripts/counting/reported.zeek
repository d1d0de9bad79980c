##! Tells the workers which sources are reported, for the counters that ask for it.
##! The manager repeats it with each activity, so a lost message costs little.

@load ./main

module Muster::Counting;

const announcement_lifetime = 10min;

type Announcements: table[string, addr] of time;

# When each source last failed.
global announced: Announcements &write_expire=announcement_lifetime;
global unannounced: Announcements;

event Muster::Counting::sources_announced(sources: Announcements)
	{
	for ( [name, key], last in sources )
		if ( |announced| < Muster::max_counted_sources || [name, key] in announced )
			announced[name, key] = last;
	}

event Muster::Counting::announce()
	{
	if ( Muster::Runtime::clustered )
		Cluster::publish(Cluster::worker_topic, sources_announced, unannounced);
	else
		event sources_announced(unannounced);

	unannounced = table();
	}

function is_announced(name: string, key: addr): bool
	{
	return [name, key] in announced
	    && network_time() - announced[name, key] < Muster::incident_idle_timeout;
	}

hook Muster::activity_received(info: Muster::IncidentInfo,
    activity: Muster::Activity)
	{
	local name = Muster::Runtime::detector_of[info$note];

	if ( name !in Muster::announced_counters )
		return;

	if ( |unannounced| == 0 )
		schedule Muster::Runtime::tick_interval { announce() };

	unannounced[name, Muster::Runtime::source_key(info$src)] = info$last;
	}
