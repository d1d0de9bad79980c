##! On the manager: the status file that the ZeekControl plugin reads.

@load ./ledger

module Muster::Delivery;

export {
	type Status: record {
		format: count &default=1;
		version: string &default=Muster::version;
		written: time;
		pid: count &default=getpid();
		nodes: table[string] of Report;
	};

	## Lets each part of Muster add to the status.
	global writing_status: hook(status: Status);
}

# The manager's own is among them.
global latest_reports: table[string] of Report;

hook Muster::Runtime::each_second() &priority=-5
	{
	if ( Muster::status_file == "" || Muster::Runtime::is_guest() )
		return;

	local status = Status($written=current_time(), $nodes=latest_reports);

	hook writing_status(status);
	Muster::Runtime::replace_file(Muster::status_file, to_json(status));
	}
