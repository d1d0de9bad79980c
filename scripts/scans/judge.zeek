##! On proxies: holds the evidence against the thresholds, asks the workers what
##! speaks for a source, and reports it to the manager if that is not enough.

@load ./evidence

module Muster;

type Hearing: record {
	inquiry: Inquiry;
	# The workers that have not answered.
	awaited: set[string];
	answers: count &default=0;
	successes: table[addr] of Targets &default=table();
	asked: time;
	# A time before any of its sources was accused.
	since: time;
	first_answer: time &optional;
};

# Sources over a threshold that no inquiry covers yet.
global accused: set[addr];
global accused_at = double_to_time(0);
global none_accused_at = double_to_time(0);

global hearings: table[string] of Hearing;

# Successes that stopping workers sent unasked.
global parting_successes: table[addr] of Targets;

# Sources that were reported, and when. Evidence still under way is ignored.
global reported: table[addr] of time;
const reported_memory = 1min;

const max_hearings = 200;

const all_workers = clustered ? nodes_in_role(Cluster::WORKER) : vector(
    this_node);

# Which threshold a set of targets crosses, or how far it is at least from one.
type Standing: record {
	crossed: string &default="";
	missing: count &default=1;
};

function source_among(key: addr, targets: table[addr, port] of Probe): addr
	{
	local src = key;

	# No return from within: ZAM would leave the table's iterator open.
	for ( _, probe in targets )
		{
		src = probe$src;
		break;
		}

	return src;
	}

function standing_of(key: addr, targets: table[addr, port] of Probe): Standing
	{
	local pairs = |targets|;

	if ( key in subnet_scan_thresholds )
		{
		local own = min_count(subnet_scan_thresholds[key], max_targets_per_source);

		return pairs >= own ? Standing($crossed="subnet") : Standing(
		    $missing=own - pairs);
		}

	local hosts_by_port: table[port] of count &default=0;
	local dark_hosts: set[addr];
	local widest = 0;
	local is_local = Site::is_local_addr(source_among(key, targets));
	local pair_limit = is_local ? local_scan_threshold : scan_threshold;
	local sweep_limit = is_local ? never : sweep_threshold;

	if ( pairs < pair_limit || |dark_nets| > 0 )
		for ( [dst, p] in targets )
			{
			if ( ++hosts_by_port[p] > widest )
				widest = hosts_by_port[p];

			if ( dst in dark_nets )
				add dark_hosts[dst];
			}

	local is_dark = |dark_hosts| >= dark_host_threshold;

	if ( is_dark )
		{
		pair_limit = min_count(pair_limit, is_local ? dark_local_scan_threshold :
		    dark_scan_threshold);
		sweep_limit = is_local ? never : min_count(sweep_limit, dark_sweep_threshold);
		}

	pair_limit = min_count(pair_limit, max_targets_per_source);

	if ( pairs >= pair_limit || widest >= sweep_limit )
		return Standing($crossed=cat(is_dark ? "dark-" : "", pairs >= pair_limit ?
		    "pairs" : "sweep"));

	local missing = min_count(pair_limit - pairs, sweep_limit - widest);

	if ( |dark_nets| > 0 && ! is_dark )
		missing = min_count(missing, dark_host_threshold - |dark_hosts|);

	return Standing($missing=missing);
	}

hook look_due(key: addr, suspect: Suspect)
	{
	local standing = standing_of(key, suspect$targets);

	if ( standing$crossed == "" )
		{
		suspect$next_look = |suspect$targets| + standing$missing;
		return;
		}

	suspect$next_look = never;
	suspect$accused = T;
	accused_at = max_time(accused_at, suspect$last);
	add accused[key];
	}

function scan_shape(hosts: count, ports: count): Notice::Type
	{
	const few = 5;

	if ( hosts > few && ports > few )
		return Mixed_Scan;

	return ports <= hosts ? Address_Scan : Port_Scan;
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

	local alarm = Alarm($ts=latest$ts, $id=new_id(), $note=scan_shape(|hosts|,
	    |ports|), $src=latest$src, $node=this_node, $rule=threshold);

	if ( |hosts| == 1 )
		alarm$dst = latest$dst;

	if ( |ports| == 1 )
		alarm$p = latest$p;

	if ( clustered )
		{
		reported[key] = packet_time();
		forget_source(key);
		}

	if ( ! open_batch?$detections )
		open_batch$detections = vector();

	open_batch$detections += Detection($alarm=alarm, $first=first, $probes=probes,
	    $hosts=hosts, $ports=ports);
	batch_grew(1 + ( |hosts| + |ports| ) / 8);
	}

# Passive FTP opens a port per transfer, and a firewall may refuse them all.
function is_ftp_transfer(dst: addr, p: port, reached: Targets): bool
	{
	return is_tcp_port(p)
	    && p >= 1024/tcp
	    && ( [dst, 21/tcp] in reached || [dst, 990/tcp] in reached );
	}

# *share* is the part of the workers that told of their successes.
function pass_verdict(key: addr, reached: Targets, share: double)
	{
	if ( key !in suspects )
		return;

	local suspect = suspects[key];
	local failed = suspect$targets;

	suspect$accused = F;

	if ( |reached| > 0 )
		{
		failed = table();

		for ( [dst, p], probe in suspect$targets )
			if ( [dst, p] !in reached && ! is_ftp_transfer(dst, p, reached) )
				failed[dst, p] = probe;
		}

	local standing = standing_of(key, failed);
	local excused = double_to_count(floor(|reached| / ( share * max_count(
	    successes_per_failure, 1) )));

	if ( standing$crossed != "" && |failed| > excused )
		report_scan(key, failed, standing$crossed);
	else if ( |suspect$targets| >= max_targets_per_source )
		{
		forget_source(key);
		send_pardon(key);
		}
	else
		{
		local margin = excused >= |failed| ? excused - |failed| + 1 : 1;

		suspect$next_look = min_count(|suspect$targets| + max_count(margin,
		    standing$missing), max_targets_per_source);
		}
	}

function merge_successes(into: table[addr] of Targets, more: table[addr] of
    Targets)
	{
	for ( key, targets in more )
		into[key] = key in into ? into[key] | targets : targets;
	}

function close_inquiry(hearing: Hearing)
	{
	local share = hearing$answers == 0 || zeek_is_terminating() ? 1.0 :
	    hearing$answers / ( 1.0 * |all_workers| );

	delete hearings[hearing$inquiry$id];

	for ( key in hearing$inquiry$sources )
		{
		local reached: Targets = set();

		if ( key in hearing$successes )
			reached = hearing$successes[key];

		pass_verdict(key, key in parting_successes ? reached | parting_successes[key] :
		    reached, share);
		}
	}

function take_answer(id: string, worker: string, answer: table[addr] of Targets)
	{
	if ( id !in hearings || worker !in hearings[id]$awaited )
		return;

	local hearing = hearings[id];

	delete hearing$awaited[worker];
	merge_successes(hearing$successes, answer);

	if ( ++hearing$answers == 1 )
		hearing$first_answer = current_time();

	if ( |hearing$awaited| == 0 )
		close_inquiry(hearing);
	}

function open_inquiry()
	{
	local inquiry = Inquiry($id=new_id(), $proxy=this_node, $sources=accused,
	    $due=accused_at + verdict_delay);
	local hearing = Hearing($inquiry=inquiry, $awaited=set(),
	    $asked=current_time(), $since=none_accused_at);

	for ( _, worker in all_workers )
		add hearing$awaited[worker];

	accused = set();
	accused_at = double_to_time(0);
	hearings[inquiry$id] = hearing;
	send_inquiry(inquiry, hearing$awaited);
	}

hook tick() &priority=5
	{
	if ( |accused| > 0
	    && |hearings| < max_hearings
	    && backlog_has_room()
	    && ! zeek_is_terminating() )
		open_inquiry();
	}

hook reporting(report: Report)
	{
	report$unsettled += |accused| + |hearings|;
	}

event zeek_done() &priority=20
	{
	if ( |accused| > 0 )
		open_inquiry();

	for ( _, hearing in copy(hearings) )
		close_inquiry(hearing);
	}
