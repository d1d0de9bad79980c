##! Shows each log's progress in the status, and reports those that are not being read.

@load ./follow

module Muster::AccessLogs;

type LogStatus: record {
	path: string;
	lines: count;
	bad_lines: count;
	lag: interval;
};

redef record Muster::Delivery::Status += {
	access_logs: vector of LogStatus &default=vector();
};

const max_bad_in_a_row = 20;

# A rotation leaves a moment without a file.
const problem_patience = 10sec;
global sound_at: table[string] of time &write_expire=1day;

function problem_of(log: Progress): string
	{
	local silence = current_time() - double_to_time(log$last_line);

	if ( log$problem != "" )
		return log$problem +
		    "; correct Muster::access_logs, or let Zeek's user read it";

	if ( log$bad_in_a_row >= max_bad_in_a_row )
		return fmt("has lines that %s; docs/access-logs.md lists the formats",
		    log$reason);

	if ( Muster::access_log_silence > 0sec
	    && silence > Muster::access_log_silence )
		return fmt("has had no line for %.0f s; check the server and what ships its log",
		    silence);

	return "";
	}

function report(path: string, problem: string)
	{
	Muster::Delivery::report_fault(Notice::Info($note=Muster::Access_Log_Not_Read,
	    $sub=path, $msg=fmt("%s %s", path, problem)), 1min);
	}

hook Muster::Runtime::each_second()
	{
	if ( is_following && complaint != "" )
		report("Muster::access_logs", fmt("cannot be followed (%s); the manager needs python3, 3.9 or later, on its PATH",
		    complaint));

	for ( _, log in progress )
		{
		local problem = problem_of(log);

		if ( problem == "" || log$path !in sound_at )
			sound_at[log$path] = current_time();
		else if ( current_time() - sound_at[log$path] > problem_patience )
			report(log$path, problem);
		}
	}

hook Muster::Delivery::writing_status(status: Muster::Delivery::Status)
	{
	for ( _, log in progress )
		status$access_logs += LogStatus($path=log$path, $lines=log$lines,
		    $bad_lines=log$bad_lines,
		    $lag=log$behind_since > 0 ? max_interval(0sec,
		    current_time() - double_to_time(log$behind_since)) : 0sec);
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	for ( _, log in progress )
		report$upcoming += log$behind_since > 0 ? 1 : 0;
	}
