##! Each node's counters, as a log, as metrics, and as a report to the manager.

@load base/frameworks/telemetry
@load ../runtime
@load ./main

module Muster::Delivery;

export {
	## What a node tells the manager about itself each second.
	type Report: record {
		ledger: Muster::Ledger;
		## Findings that will become alarms, such as requests that await a reply.
		upcoming: count &default=0;
		## Any other work that is not finished.
		unsettled: count &default=0;
		stopping: bool &default=F;
		## The alarms that its last run held when it ended with no manager to tell.
		orphaned: count &default=0;
		## On a logger: why rows do not reach their file.
		log_problem: string &optional;
		## On a logger: the alarm log's file. Empty if it does not write one file.
		alarm_log: string &optional;
		## By the wall clock. The manager restamps it, since hosts may disagree.
		sent: time &default=current_time();
	};

	## Lets each part of Muster add to this node's report.
	global reporting: hook(report: Report);

	global current_report: function(): Report;

	## Runs on the manager.
	global report_sent: event(report: Report);
}

global ledger = Muster::Ledger($ts=Muster::Runtime::time_zero,
    $node=Muster::Runtime::this_node, $run=Muster::Runtime::this_run);
global ledger_written = Muster::Runtime::time_zero;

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

function current_report(): Report
	{
	local report = Report($ledger=copy(ledger), $unsettled=|Muster::Runtime::jobs|);

	report$ledger$ts = Muster::Runtime::now();

	for ( _, entries in Muster::Runtime::evictions )
		report$ledger$evicted += entries;

	hook reporting(report);
	return report;
	}

# Loggers rarely raise alarms, and get rows only if they have.
function write_ledger(row: Muster::Ledger)
	{
	if ( row$raised > 0
	    || row$node == Muster::Runtime::manager
	    || Cluster::nodes[row$node]$node_type != Cluster::LOGGER )
		Log::write(Muster::LEDGER_LOG, row);
	}

hook Telemetry::sync()
	{
	local totals = table(["raised"] = ledger$raised, ["delivered"] =
	    ledger$delivered, ["folded"] = ledger$folded, ["shed"] =
	    ledger$shed, ["resent"] = ledger$resent);

	for ( state, total in totals )
		Telemetry::counter_family_set(alarm_totals, vector(state), total);

	for ( name, entries in Muster::Runtime::evictions )
		Telemetry::counter_family_set(eviction_totals, vector(name), entries);

	Telemetry::gauge_family_set(alarms_pending, vector(), ledger$pending);
	}

hook Muster::Runtime::expire()
	{
	if ( ledger_written == Muster::Runtime::time_zero )
		ledger_written = network_time();

	if ( network_time() - ledger_written < Muster::ledger_interval )
		return;

	ledger_written = network_time();
	write_ledger(current_report()$ledger);
	}

hook Muster::Runtime::stop_delivery() &priority=-10
	{
	write_ledger(current_report()$ledger);
	}
