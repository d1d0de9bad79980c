##! Holds a source's failed targets against the fixed thresholds.

@load ./probes

module Muster::Scans;

const never = 1000000;

# Both of the options that give a subnet its own threshold.
global own_thresholds: table[subnet] of count;

const threshold_entry = /[0-9a-fA-F:.\[\]]+\/[0-9]{1,3} *= *[0-9]{1,9}/;

function gather_own_thresholds()
	{
	own_thresholds = copy(Muster::subnet_scan_thresholds);

	for ( entry in Muster::subnet_scan_threshold_list )
		{
		local parts = split_string(strip(entry), / *= */);

		if ( strip(entry) == threshold_entry && is_valid_subnet(parts[0]) )
			own_thresholds[to_subnet(parts[0])] = to_count(parts[1]);
		else if ( Muster::Runtime::is_proxy )
			Muster::Runtime::warn(fmt("Muster: '%s' in subnet_scan_threshold_list is ignored; write it like 192.0.2.0/24=50",
			    entry));
		}
	}

event zeek_init() &priority=100
	{
	Muster::Runtime::follow_options(vector("Muster::subnet_scan_thresholds",
	    "Muster::subnet_scan_threshold_list"), gather_own_thresholds);
	}

function pair_limit(src: addr): count
	{
	return min_count(max_targets, src in own_thresholds ? own_thresholds[src] : src in
	    Site::local_nets ? Muster::local_scan_threshold :
	    Muster::scan_threshold);
	}

function local_sweep_limit(): count
	{
	return max_count(Muster::local_scan_threshold * 2 / 5,
	    Muster::sweep_threshold);
	}

# The ports on which a local source's failures are no sweep.
function ports_in_use(tally: Muster::Tally): set[port]
	{
	local ports: set[port];

	for ( [_, p, _] in tally$successes )
		add ports[p];

	return ports;
	}

# Only *surprising* probes count for slow scans.
function cross_thresholds(tally: Muster::Tally, probes: Probes,
    only_surprising: bool): Finding
	{
	local src = tally$src;
	local is_local = src in Site::local_nets;
	local has_own = src in own_thresholds;
	local limit = pair_limit(src);
	local sweep_limit = has_own ? never : is_local ? local_sweep_limit() :
	    Muster::sweep_threshold;
	local in_use: set[port] = is_local ? ports_in_use(tally) : set();
	local offset = |tally$successes| / Muster::successes_per_failure;
	local hosts_by_port: table[port] of count &default=0;
	local dark_hosts: set[addr];
	local prefix = "";
	local pairs = 0;
	local widest = 0;
	local ts = Muster::Runtime::time_zero;
	local has_crossed = F;

	for ( _, probe in probes )
		{
		local dst = probe$dst;

		if ( only_surprising && is_expected(probe) )
			next;

		if ( ( ! is_local || ( is_tcp_port(probe$p) && probe$p !in in_use && dst !in
		    Site::local_nets ) )
		    && ++hosts_by_port[probe$p] > widest )
			++widest;

		if ( dst in Muster::dark_nets && ! has_own )
			{
			add dark_hosts[dst];

			if ( |dark_hosts| >= Muster::dark_host_threshold )
				{
				prefix = "dark-";
				limit = min_count(limit, is_local ? Muster::dark_local_scan_threshold :
				    Muster::dark_scan_threshold);
				sweep_limit = is_local ? sweep_limit : min_count(sweep_limit,
				    Muster::dark_sweep_threshold);
				}
			}

		if ( ! has_crossed && probe$failure$ts > ts )
			ts = probe$failure$ts;

		if ( ++pairs > offset && ( pairs >= limit || widest >= sweep_limit ) )
			has_crossed = T;
		}

	if ( ! has_crossed )
		return nothing;

	return Finding($rule=cat(only_surprising ? "slow-" : "", has_own ? "subnet" :
	    prefix + ( pairs >= limit ? "pairs" : "sweep" )), $ts=ts,
	    $probes=probes);
	}

# A source that mostly fails at services which have answered before is their client.
function cross_in_one_visit(tally: Muster::Tally, probes: Probes): Finding
	{
	local finding = cross_thresholds(tally, probes, F);
	local others = Probes();

	if ( finding$rule == "" || |services$answered| == 0 )
		return finding;

	for ( _, probe in probes )
		if ( probe$failure$answered || [probe$dst, probe$p] !in services$answered )
			others += probe;

	return 2 * |others| >= |probes| ? finding : cross_thresholds(tally, others, F);
	}
