##! The settings of delivery, and the ledger that accounts for every alarm.

@load ../main
@load ../state

module Muster;

export {
	redef enum Log::ID += { LEDGER_LOG };

	redef enum Notice::Type += {
		## The ledger shows alarms that will never be logged.
		Alarms_Lost,
		## Alarms do not reach their log, and stay pending.
		Alarms_Not_Logged,
	};

	## Alarms that a node keeps until the logger has them. Past this, alarms
	## fold into counts.
	option max_backlog = 100000;

	## Incidents whose folded alarms a node can count, each severity apart. Past
	## this, alarms are shed.
	option max_folds = 20000;

	## Mails an hour for each type of notice that Muster raises. Past this, urgent ones
	## are named in summaries.
	option max_mails_per_hour = 10;

	## How often each node writes a row to muster_ledger.log.
	option ledger_interval = 1min;

	## With several loggers: how long the manager waits for one that is silent
	## but still connected. Rows that it had taken may then be logged twice.
	option logger_patience = 2min;

	## How long the manager waits for a node that has vanished with alarms
	## pending, before it reports them as lost.
	option node_patience = 5min;

	## If set, the manager keeps every node's latest ledger in this JSON file.
	## The ZeekControl plugin sets it.
	const status_file = "" &redef;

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

	## The log policy hook of muster_ledger.log.
	global log_policy_ledger: Log::PolicyHook;
}

redef Notice::alarmed_types += {
	Alarms_Lost,
	Alarms_Not_Logged,
	State_Not_Kept
};

# With a logger node, Zeek never sends its digest of alarmed notices.
redef Notice::emailed_types += {
	Alarms_Lost,
	Alarms_Not_Logged,
	State_Not_Kept
};

event zeek_init() &priority=5
	{
	Log::create_stream(LEDGER_LOG, Log::Stream($columns=Ledger,
	    $path="muster_ledger", $policy=log_policy_ledger));
	}
