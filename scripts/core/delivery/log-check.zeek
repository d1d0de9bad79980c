##! On the manager: raises Alarms_Not_Logged. A logger may say what is wrong, but one
##! with a full disk just dies, so it also watches whether alarms still get through.

@load ./faults
@load ./relay

module Muster::Delivery;

# By run: its count of delivered alarms, and for how many heartbeats that has not moved.
type Progress: record {
	delivered: count;
	stalled_for: count &default=0;
};

global progress: table[string] of Progress &read_expire=1hr;
const stall_patience = 30;

global logger_complained = Muster::Runtime::time_zero;

function is_stalled(run: string, delivered: count, is_waiting: bool): bool
	{
	if ( run !in progress
	    || progress[run]$delivered != delivered
	    || ! is_waiting )
		progress[run] = Progress($delivered=delivered);

	return ++progress[run]$stalled_for > stall_patience;
	}

function report_unlogged(node: string, problem: string)
	{
	report_fault(Notice::Info($note=Muster::Alarms_Not_Logged, $sub=node, $msg=fmt("%s: %s. Alarms stay pending until they are written; fix that and restart this node",
	    node, problem)), 1min);
	}

hook checking_node(report: Report)
	{
	local row = report$ledger;

	if ( report?$log_problem )
		{
		logger_complained = current_time();
		report_unlogged(row$node, report$log_problem);
		}

	if ( row$node == Muster::Runtime::this_node )
		{
		if ( is_stalled("rows", to_logger$acked, |to_logger$batches| > 0)
		    && current_time() - logger_complained > fault_linger )
			report_unlogged(to_logger$peer, "it is down or has stopped writing; see zeekctl diag, and the free space on its disk");
		}
	else if ( is_stalled(row$run, row$delivered, row$pending > 0
	    && backlog == 0) )
		report_unlogged(row$node, "the manager cannot read its alarms; every node must load the same scripts");
	}
