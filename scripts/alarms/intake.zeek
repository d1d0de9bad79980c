##! On the manager: counts arriving alarms into their incidents.

@load ./incidents

module Muster;

function count_alarms(alarm: Alarm, alarms: count, last: time)
	{
	local incident = incident_for(cat(alarm$note), alarm$note, alarm$src, alarm$ts,
	    last);

	incident$info$alarms += alarms;

	# Runs of alarms mostly share their target, which is then counted already.
	if ( ! incident?$sample
	    || incident$sample$dst != alarm$dst
	    || incident$sample$p != alarm$p )
		{
		count_host(incident, alarm$dst);
		count_distinct(incident$ports, port_value(alarm$p));
		}

	attach_alarm(incident, alarm);
	}

hook batch_arrived(batch: Batch)
	{
	if ( batch?$folds )
		for ( _, fold in batch$folds )
			count_alarms(fold$sample, fold$alarms, fold$last);
	}
