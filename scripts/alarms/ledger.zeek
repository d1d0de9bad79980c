##! Each node's account of its alarms, as a log and as metrics.

@load base/frameworks/telemetry
@load ./main

module Muster;

export {
	redef enum Log::ID += { LEDGER_LOG };

	## How often each node writes a row to muster_ledger.log.
	option ledger_interval = 1min;

	## A row of muster_ledger.log. Counts are totals for one run of one node,
	## and raised = delivered + pending + folded + shed.
	type Ledger: record {
		ts: time &log;
		node: string &log;
		raised: count &log &default=0;
		## The logger has these.
		delivered: count &log &default=0;
		## Kept by the node until the logger has them.
		pending: count &log &default=0;
		## Counted in their incidents, but without rows of their own.
		folded: count &log &default=0;
		## Lost for lack of room.
		shed: count &log &default=0;
		## Alarms that were sent again.
		resent: count &log &default=0;
		## Entries that full tables gave up.
		evicted: count &log &default=0;
		## Changes when the node restarts. Its alarm ids begin with it.
		run: string &log;
	};

	global log_policy_ledger: Log::PolicyHook;
}

# What a node tells the manager about itself each second.
type Report: record {
	ledger: Ledger;
	# Findings that will become alarms, such as requests that wait for a reply.
	upcoming: count &default=0;
	# Any other work that is not finished.
	unsettled: count &default=0;
	parting: bool &default=F;
	# By the wall clock. The manager restamps it, since hosts may disagree.
	sent: time &default=current_time();
};

# Lets each part of Muster add to this node's report.
global reporting: hook(report: Report);

global ledger = Ledger($ts=double_to_time(0), $node=this_node, $run=this_run);
global ledger_written = double_to_time(0);

function current_ledger(): Ledger
	{
	ledger$ts = packet_time();
	ledger$evicted = 0;

	for ( _, entries in evictions )
		ledger$evicted += entries;

	return copy(ledger);
	}

function current_report(): Report &is_used
	{
	local report = Report($ledger=current_ledger());

	hook reporting(report);
	return report;
	}

@if ( is_worker || is_proxy || is_manager )
global alarm_totals = Telemetry::register_counter_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_alarms", $unit="", $label_names=vector(
    "state"), $help_text="Alarms of this node, by the ledger's columns"));
global alarms_pending = Telemetry::register_gauge_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_alarms_pending", $unit="",
    $help_text="Alarms that the logger does not have yet"));
global eviction_totals = Telemetry::register_counter_family(
    Telemetry::MetricOpts($prefix="zeek", $name="muster_evictions", $unit="",
    $label_names=vector("table"),
    $help_text="Entries that full tables gave up"));

hook Telemetry::sync()
	{
	local totals = table(["raised"] = ledger$raised, ["delivered"] =
	    ledger$delivered, ["folded"] = ledger$folded, ["shed"] =
	    ledger$shed, ["resent"] = ledger$resent);

	for ( state, total in totals )
		Telemetry::counter_family_set(alarm_totals, vector(state), total);

	for ( name, entries in evictions )
		Telemetry::counter_family_set(eviction_totals, vector(name), entries);

	Telemetry::gauge_family_set(alarms_pending, vector(), ledger$pending);
	}

hook sweep()
	{
	if ( ledger_written == double_to_time(0) )
		ledger_written = network_time();

	if ( network_time() - ledger_written < ledger_interval )
		return;

	ledger_written = network_time();
	Log::write(LEDGER_LOG, current_ledger());
	}

event zeek_done() &priority=-15
	{
	Log::write(LEDGER_LOG, current_ledger());
	}
@endif

event zeek_init() &priority=5
	{
	Log::create_stream(LEDGER_LOG, Log::Stream($columns=Ledger,
	    $path="muster_ledger", $policy=log_policy_ledger));
	}
