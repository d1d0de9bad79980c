##! The manager's notices as metrics. They are counted under Muster::log_only too.

@load ./ledger

module Muster::Delivery;

global notice_totals = Telemetry::register_counter_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_notices", $unit="", $label_names=vector(
    "note"), $help_text="Notices that Muster raised"));
global lost_total = Telemetry::register_counter_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_alarms_lost", $unit="",
    $help_text="Alarms that Alarms_Lost has reported"));

global notices_raised: table[Notice::Type] of count &default=0;
global alarms_lost = 0;

function count_notice(n: Notice::Info)
	{
	++notices_raised[n$note];

	if ( n$note == Muster::Alarms_Lost )
		alarms_lost += n$n;
	}

hook Telemetry::sync()
	{
	if ( ! Muster::Runtime::is_manager )
		return;

	# Prometheus sees a first increase only if it has seen the zero.
	for ( name in enum_names(Notice::Type) )
		if ( starts_with(name, "Muster::") )
			Telemetry::counter_family_inc(notice_totals, vector(name), 0.0);

	for ( note, total in notices_raised )
		Telemetry::counter_family_set(notice_totals, vector(cat(note)), total);

	Telemetry::counter_family_set(lost_total, vector(), alarms_lost);
	}
