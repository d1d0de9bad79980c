##! On proxies: queries the workers for the successes of sources that are over a
##! threshold, and reports those whose failures they do not offset.

@load ./thresholds

module Muster::Scans;

type OpenQuery: record {
	query: Query;
	# The workers that have not answered.
	awaited: set[string];
	successes: Successes &default=table();
	asked: time;
	# Heartbeats since the first answer.
	waited: count &default=0;
};

const max_open_queries = 200;

global open_queries: table[string] of OpenQuery;
global latest_crossing = Muster::Runtime::time_zero;

# What stopping workers sent unasked.
global final_successes: Successes &create_expire=5min;

# When each source was reported. Its probes that are still under way are ignored.
global reported: table[addr] of time &create_expire=1min;
const reported_margin = 1min;

hook check_due(key: addr, suspect: Suspect)
	{
	local standing = standing_of(key, suspect$targets);

	if ( standing$crossed == "" )
		{
		suspect$next_check = |suspect$targets| + standing$missing;
		return;
		}

	suspect$next_check = never;
	suspect$undecided = T;
	latest_crossing = Muster::Runtime::later(latest_crossing, suspect$last);
	add over_threshold[key];
	}

function scan_shape(hosts: count, ports: count): Notice::Type
	{
	const few = 5;

	if ( hosts > few && ports > few )
		return Muster::Mixed_Scan;

	return ports <= hosts ? Muster::Address_Scan : Muster::Port_Scan;
	}

function report_scan(key: addr, failed: table[addr, port] of Probe,
    threshold: string)
	{
	local hosts: set[addr];
	local ports: set[port];
	local probes = 0;
	local first = suspects[key]$last;
	local latest: Probe;

	for ( _, probe in failed )
		{
		add hosts[probe$dst];
		add ports[probe$p];

		if ( probe$ts < first )
			first = probe$ts;

		if ( ++probes == 1 || probe$ts > latest$ts )
			latest = probe;
		}

	local alarm = Muster::Alarm($ts=latest$ts, $note=scan_shape(|hosts|, |ports|),
	    $src=latest$src, $rule=threshold,
	    $sub=latest$src in Site::local_nets ? "local" : "remote");
	local local_hosts = 0;

	for ( host in hosts )
		if ( host in Site::local_nets )
			++local_hosts;

	alarm$msg = describe_scan(alarm$src, |hosts|, local_hosts, |ports|, alarm$ts -
	    first);

	if ( |hosts| == 1 )
		alarm$dst = latest$dst;

	if ( |ports| == 1 )
		alarm$p = latest$p;

	# A standalone Zeek needs these probes for the scanner's first summary.
	if ( Muster::Runtime::clustered )
		{
		reported[key] = latest$ts;
		forget_source(key);
		}

	# The workers will count these probes exactly, and a second proxy finds the
	# same scanner when the first has gone.
	Muster::observe(Muster::Activity($note=alarm$note, $src=alarm$src,
	    $first=first, $last=alarm$ts, $min_probes=probes, $hosts=hosts,
	    $ports=ports, $alarm=alarm));
	}

# Passive FTP opens a port per transfer, and a firewall may refuse them all.
function is_ftp_transfer(dst: addr, p: port, reached: Targets): bool
	{
	return is_tcp_port(p)
	    && p >= 1024/tcp
	    && ( [dst, 21/tcp] in reached || [dst, 990/tcp] in reached );
	}

# *share* is the part of the workers that told of their successes.
function decide(key: addr, reached: Targets, share: double)
	{
	local suspect = suspects[key];
	local failed = suspect$targets;

	suspect$undecided = F;

	if ( |reached| > 0 )
		{
		failed = table();

		for ( [dst, p], probe in suspect$targets )
			if ( [dst, p] !in reached && ! is_ftp_transfer(dst, p, reached) )
				failed[dst, p] = probe;
		}

	local standing = standing_of(key, failed);
	local offset = double_to_count(floor(|reached| / ( share * max_count(
	    Muster::successes_per_failure, 1) )));

	if ( standing$crossed != "" && |failed| > offset )
		report_scan(key, failed, standing$crossed);
	else if ( |suspect$targets| >= max_targets_per_source )
		{
		forget_source(key);
		hook send_reset(key);
		}
	else
		{
		local margin = offset >= |failed| ? offset - |failed| + 1 : 1;

		suspect$next_check = min_count(|suspect$targets| + max_count(margin,
		    standing$missing), max_targets_per_source);
		}
	}

function merge_successes(into: Successes, more: Successes)
	{
	for ( key, targets in more )
		into[key] = key in into ? into[key] | targets : targets;
	}

function close_query(pending: OpenQuery)
	{
	local workers = |Muster::Runtime::workers|;
	local share = zeek_is_terminating() ? 1.0 : 1.0 - |pending$awaited| / ( 1.0 *
	    workers );

	delete open_queries[pending$query$id];

	for ( key in pending$query$sources )
		{
		local reached: Targets = set();

		if ( key in pending$successes )
			reached = pending$successes[key];

		if ( key in suspects )
			decide(key, key in final_successes ? reached | final_successes[key] :
			    reached, share);
		}
	}

function take_answer(id: string, worker: string, answer: Successes)
	{
	if ( id !in open_queries || worker !in open_queries[id]$awaited )
		return;

	local pending = open_queries[id];

	delete pending$awaited[worker];
	merge_successes(pending$successes, answer);

	if ( |pending$awaited| == 0 )
		close_query(pending);
	}

function open_query()
	{
	local query = Query($id=Muster::Runtime::new_id(),
	    $proxy=Muster::Runtime::this_node, $sources=over_threshold,
	    $due=latest_crossing + decision_delay);
	local pending = OpenQuery($query=query, $awaited=set(), $asked=current_time());

	for ( _, worker in Muster::Runtime::workers )
		add pending$awaited[worker];

	over_threshold = set();
	latest_crossing = Muster::Runtime::time_zero;
	open_queries[query$id] = pending;
	hook send_query(query, pending$awaited);
	}

hook Muster::Runtime::tick() &priority=5
	{
	if ( |over_threshold| > 0
	    && |open_queries| < max_open_queries
	    && Muster::backlog_has_room()
	    && ! zeek_is_terminating() )
		open_query();
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |over_threshold| + |open_queries|;
	}

hook Muster::Runtime::stop_detectors()
	{
	if ( |over_threshold| > 0 )
		open_query();

	for ( _, pending in copy(open_queries) )
		close_query(pending);
	}
