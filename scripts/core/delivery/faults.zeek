##! On the manager: what is wrong right now. A fault gives one notice, and shows in the
##! status and in a gauge for as long as it lasts.

@load ./raise
@load ./status

module Muster::Delivery;

export {
	## Call it every second while the fault lasts.
	##
	## n: Its *note* and *sub* tell faults apart.
	##
	## pause: A fault that comes back after this long is a new one.
	global report_fault: function(n: Notice::Info, pause: interval);

	## Runs every second with the latest report of each node that is up.
	global checking_node: hook(report: Report);
}

redef record Status += {
	faults: vector of string &default=vector();
};

type Fault: record {
	n: Notice::Info;
	seen: time;
};

# Kept in the store, so that a deploy does not repeat the notice.
type Episode: record {
	noticed: time;
	seen: time;
};

global faults: table[Notice::Type, string] of Fault;
const fault_linger = 3sec;

global fault_gauge = Telemetry::register_gauge_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_faults", $unit="", $label_names=vector(
    "note"), $help_text="Faults that last, by their notice"));
# Those that the gauge has shown.
global fault_notes = set(Muster::Alarms_Not_Logged, Muster::State_Not_Kept);

function report_fault(n: Notice::Info, pause: interval)
	{
	local now = current_time();
	local which = n?$sub ? n$sub : "";
	local key = cat("Muster/faults/", n$note, "/", which);
	local episode = Muster::State::get_or(key, Episode, Episode($noticed=now,
	    $seen=Muster::Runtime::time_zero)) as Episode;
	local is_news = ( [n$note, which] !in faults && now - episode$seen > pause )
	    || now - episode$noticed > Muster::incident_renotice_interval;

	faults[n$note, which] = Fault($n=n, $seen=now);
	add fault_notes[n$note];

	if ( is_news || now - episode$seen > pause / 10 )
		Muster::State::put(key, Episode($noticed=is_news ? now : episode$noticed,
		    $seen=now), 2 * pause);

	if ( is_news )
		raise_notice(n);
	}

hook Muster::Runtime::each_second() &priority=-4
	{
	latest_reports[Muster::Runtime::this_node] = current_report();

	for ( _, report in latest_reports )
		if ( current_time() - report$sent < fault_linger )
			hook checking_node(report);

	for ( [note, which], fault in copy(faults) )
		if ( current_time() - fault$seen >= fault_linger )
			delete faults[note, which];
	}

hook writing_status(status: Status)
	{
	for ( _, fault in faults )
		status$faults += fmt("%s: %s", fault$n$note, fault$n$msg);
	}

hook Telemetry::sync()
	{
	local lasting: table[Notice::Type] of count &default=0;

	for ( _, fault in faults )
		++lasting[fault$n$note];

	for ( note in fault_notes )
		Telemetry::gauge_family_set(fault_gauge, vector(cat(note)), lasting[note]);
	}

hook Muster::State::failing(kind: string, problem: string)
	{
	report_fault(Notice::Info($note=Muster::State_Not_Kept, $sub=kind,
	    $msg=problem), 1hr);
	}
