##! Where the manager's notices leave, and their metrics. Those count under Muster::log_only too.

@load ./ledger

module Muster::Delivery;

export {
	redef record Notice::Info += {
		from_muster: bool &default=F;
		## That of the alarm which the notice describes.
		evidence: string &optional;
	};

	## On the manager: raises a notice, unless :zeek:see:`Muster::log_only` is set.
	global raise_notice: function(n: Notice::Info);
}

global notice_totals = Telemetry::register_counter_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_notices", $unit="", $label_names=vector(
    "note"), $help_text="Notices that Muster raised"));

global lost_total = Telemetry::register_counter_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_alarms_lost", $unit="",
    $help_text="Alarms that Alarms_Lost has reported"));

function raise_notice(n: Notice::Info)
	{
	Telemetry::counter_family_inc(notice_totals, vector(cat(n$note)));

	# Incidents do the suppressing. Zeek's own would cost an event to every node.
	n$suppress_for = 0sec;
	n$from_muster = T;

	if ( ! Muster::log_only )
		NOTICE(n);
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
