##! Shows each log's progress in the status, and reports those that are not being read.

@load ./follow

module Muster::AccessLogs;

type LogStatus: record {
	path: string;
	lines: count;
	bad_lines: count;
	# In seconds.
	lag: double;
};

redef record Muster::Delivery::Status += {
	access_logs: vector of LogStatus &default=vector();
};

# A rotation leaves a moment without a file.
const problem_patience = 10sec;
global failing_since: table[string] of time &default_insert=function(
    path: string): time
	{
	return current_time();
	} &read_expire=3sec;

function report(path: string, problem: string)
	{
	if ( current_time() - failing_since[path] > problem_patience )
		Muster::Delivery::report_fault(Notice::Info($note=Muster::Access_Log_Not_Read,
		    $sub=escape_string(path), $msg=escape_string(fmt("%s %s",
		    path, problem))), 1min);
	}

hook Muster::Runtime::each_second()
	{
	if ( is_following && complaint != "" )
		report("Muster::access_logs", fmt("cannot be followed (%s); the manager needs python3, 3.9 or later, on its PATH",
		    complaint));

	for ( _, log in progress )
		{
		local silence = current_time() - double_to_time(log$last_line);

		for ( path, problem in log$problems )
			report(path, problem);

		if ( |log$problems| == 0
		    && Muster::access_log_silence > 0sec
		    && silence > Muster::access_log_silence )
			report(log$path, fmt("has had no line for %.0f s; check the server and what ships its log",
			    silence));
		}
	}

hook Muster::Delivery::writing_status(status: Muster::Delivery::Status)
	{
	for ( _, log in progress )
		status$access_logs += LogStatus($path=log$path, $lines=log$lines,
		    $bad_lines=log$bad_lines,
		    $lag=log$behind_since > 0 ? max_double(0.0, |current_time()| -
		    log$behind_since) : 0.0);
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	for ( _, log in progress )
		report$upcoming += log$behind_since > 0 ? 1 : 0;
	}
