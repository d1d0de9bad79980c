##! On the manager: raises Alarms_Not_Logged for what a logger reports.

@load ./raise

module Muster::Delivery;

# A fault is told once, and again if it lasts this long or has been gone for a minute.
global log_problems_told: set[string] &create_expire=1day;
global log_problem_seen: table[string] of time;

function check_log(report: Report)
	{
	local node = report$ledger$node;

	if ( ! report?$log_problem )
		return;

	if ( node !in log_problems_told
	    || current_time() - log_problem_seen[node] > 1min )
		raise_notice(Notice::Info($note=Muster::Alarms_Not_Logged, $sub=node,
		    $msg=fmt("%s: %s. Alarms stay pending until they are written; fix that and restart this node",
		    node, report$log_problem)));

	add log_problems_told[node];
	log_problem_seen[node] = current_time();
	}

event report_sent(report: Report)
	{
	check_log(report);
	}

hook Muster::Runtime::each_second()
	{
	if ( Muster::Runtime::is_logger )
		check_log(current_report());
	}
