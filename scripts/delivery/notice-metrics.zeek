##! The manager's notices as metrics. They are counted under Muster::log_only too.

@load ./ledger

module Muster::Delivery;

global notice_totals = Telemetry::register_counter_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_notices", $unit="", $label_names=vector(
    "note"), $help_text="Notices that Muster raised"));
global lost_total = Telemetry::register_counter_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_alarms_lost", $unit="",
    $help_text="Alarms that Alarms_Lost has reported"));

function count_notice(n: Notice::Info)
	{
	Telemetry::counter_family_inc(notice_totals, vector(cat(n$note)));

	if ( n$note == Muster::Alarms_Lost )
		Telemetry::counter_family_inc(lost_total, vector(), n$n);
	}

@if ( Muster::Runtime::is_manager )
# Prometheus sees a first increase only if it has seen the zero.
event zeek_init()
	{
	for ( name in enum_names(Notice::Type) )
		if ( starts_with(name, "Muster::") )
			Telemetry::counter_family_inc(notice_totals, vector(name), 0.0);

	Telemetry::counter_family_inc(lost_total, vector(), 0.0);
	}
@endif
