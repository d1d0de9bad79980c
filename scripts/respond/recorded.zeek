##! A node that reads a file may join a live cluster, whose manager must not block
##! the addresses in that file.

@load ./main

module Muster::Respond;

redef record Muster::Alarm += {
	from_file: bool &optional;
};

hook Muster::alarm_policy(alarm: Muster::Alarm)
	{
	if ( reading_traces() )
		alarm$from_file = T;
	}

# A finding that another node made from a file shows only by its age.
function is_recorded(last: time, from_file: bool): bool &is_used
	{
	return from_file
	    || Muster::Runtime::timestamp() - last > max_interval(Muster::block_duration, 1hr);
	}
