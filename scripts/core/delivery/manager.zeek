##! On the manager: what delivery and the incident table hand each other.

@load ./raise

module Muster::Delivery;

export {
	## Runs for *n* like alarms from any node. *alarm* is the first of them, *last*
	## the time of the last, and *other_rules* the rules that the first does not have.
	## Activities from any node run *activity_observed*.
	global alarms_arrived: hook(alarm: Muster::Alarm, n: count, last: time,
	    other_rules: vector of string);

	## Runs in its place for alarms that an earlier run of the manager has counted.
	## Both hooks set the alarm's *incident*.
	global alarms_repeated: hook(alarm: Muster::Alarm);

	## These put a row on its way to the log.
	global log_alarm: hook(alarm: Muster::Alarm);
	global log_incident: hook(info: Muster::IncidentInfo);
	global log_operation: hook(info: Muster::OperatorInfo);
}

hook alarm_raised(alarm: Muster::Alarm)
	{
	hook alarms_arrived(alarm, 1, alarm$ts, vector());
	++ledger$raised;

	if ( ledger$pending < Muster::max_backlog || ! Muster::Runtime::clustered )
		hook log_alarm(alarm);
	else
		++ledger$folded;
	}
