##! Delivery within one process, where nothing can be lost on the way.

@load ./ledger
@load ./intake

@load ./status

module Muster;

# Alarms are taken together on a tick, which is quicker than amid Zeek's other work.
global untaken: vector of Alarm;
const max_untaken = 64;

function take_alarms()
	{
	local alarms = untaken;

	untaken = vector();

	for ( _, alarm in alarms )
		{
		log_own_alarm(alarm);
		count_alarms(alarm, 1, alarm$ts);
		}
	}

function backlog_has_room(): bool
	{
	return T;
	}

function batch_grew(weight: count)
	{
	local batch = open_batch;

	open_batch = Batch();
	take_alarms();
	hook batch_arrived(batch);
	}

function log_own_alarm(alarm: Alarm)
	{
	++ledger$raised;
	++ledger$delivered;
	Log::write(ALARM_LOG, alarm);
	}

function log_incident(info: IncidentInfo)
	{
	Log::write(INCIDENT_LOG, info);
	}

function raise_alarm(alarm: Alarm)
	{
	untaken += alarm;

	if ( |untaken| >= max_untaken || zeek_is_terminating() )
		take_alarms();
	}

hook tick() &priority=-1
	{
	if ( |untaken| > 0 )
		take_alarms();
	}

event zeek_done() &priority=30
	{
	take_alarms();
	}
