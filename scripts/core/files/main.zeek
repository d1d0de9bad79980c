##! The settings and the log of exemptions.

module Muster;

export {
	redef enum Log::ID += { EXEMPTION_LOG };

	## Files with the columns "src dst port rule until comment". They are read
	## again when they change.
	option exemption_files: set[string] = {};

	## A row of muster_exemption.log: one line's hits on one node since its last row.
	type ExemptionInfo: record {
		ts: time &log;
		node: string &log;
		## The file and line.
		line: string &log;
		hits: count &log;
	};

	## The log policy hook of muster_exemption.log.
	global log_policy_exemption: Log::PolicyHook;
}

event zeek_init() &priority=5
	{
	Log::create_stream(EXEMPTION_LOG, Log::Stream($columns=ExemptionInfo,
	    $path="muster_exemption", $policy=log_policy_exemption));
	}
