##! On the manager: the notices of a wrong capture, and their metric.

@load ./messages

module Muster::Health;

global fault_totals = Telemetry::register_counter_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_capture_faults", $unit="",
    $label_names=vector("note"),
    $help_text="Health checks that found this fault"));

# Prometheus sees a first increase only if it has seen the zero.
event zeek_init()
	{
	for ( note in set(Muster::Duplicate_Traffic, Muster::One_Sided_Traffic,
	    Muster::Unbalanced_Workers, Muster::Untrusted_Tunnel) )
		Telemetry::counter_family_inc(fault_totals, vector(cat(note)), 0.0);
	}

# With no workers, there is no fault.
function notice_health(note: Notice::Type, workers: vector of string,
    msg: string)
	{
	Telemetry::counter_family_inc(fault_totals, vector(cat(note)), |workers| > 0 ? 1.0 :
	    0.0);

	if ( |workers| > 0
	    && Muster::State::take_turn(cat("Muster/health/", note), Muster::Runtime::now(), 1, Muster::incident_renotice_interval) > 0 )
		Muster::Delivery::raise_notice(Notice::Info($note=note, $msg=msg, $n=|workers|,
		    $sub=join_string_vec(sort(workers, strcmp), ",")));
	}
