##! On the manager: the status file that the ZeekControl plugin reads.

@load ./ledger

module Muster::Delivery;

export {
	## Writes a file so that no reader sees half of it.
	##
	## Returns: False if it has failed, and left the old one.
	global replace_file: function(path: string, content: string): bool;

	type Status: record {
		format: count &default=1;
		written: time;
		pid: count &default=getpid();
		nodes: table[string] of Report;
	};

	## Lets each part of Muster add to the status.
	global writing_status: hook(status: Status);
}

# The manager's own is among them.
global latest_reports: table[string] of Report;

function replace_file(path: string, content: string): bool
	{
	if ( "/" in path && file_size(gsub(path, /[^\/]*$/, "")) < 0 )
		return F;

	local draft = open(path + ".tmp");

	write_file(draft, content);
	close(draft);
	return file_size(path + ".tmp") == |content| && rename(path + ".tmp", path);
	}

hook Muster::Runtime::each_second() &priority=-5
	{
	if ( Muster::status_file == "" || Muster::Runtime::is_guest() )
		return;

	local status = Status($written=current_time(), $nodes=latest_reports);

	hook writing_status(status);
	replace_file(Muster::status_file, to_json(status));
	}
