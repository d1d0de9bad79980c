##! Delivery within one process, where nothing can be lost on the way.

@load ./manager

module Muster::Delivery;

hook log_alarm(alarm: Muster::Alarm)
	{
	++ledger$delivered;
	Log::write(Muster::ALARM_LOG, alarm);
	}

hook log_incident(info: Muster::IncidentInfo)
	{
	Log::write(Muster::INCIDENT_LOG, info);
	}

hook log_operation(info: Muster::OperatorInfo)
	{
	Log::write(Muster::OPERATOR_LOG, info);
	}
