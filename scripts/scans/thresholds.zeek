##! Holds a source's failed targets against the fixed thresholds.

@load ./messages

module Muster::Scans;

const never = 1000000;

# Which threshold the targets cross, or how many more it takes at least.
type Standing: record {
	crossed: string &default="";
	missing: count &default=1;
};

# Both of the options that give a subnet its own threshold.
global own_thresholds: table[subnet] of count;

const threshold_entry = /[0-9a-fA-F:.\[\]]+\/[0-9]{1,3} *= *[0-9]{1,9}/;

function gather_own_thresholds(by_subnet: table[subnet] of count, entries: set[
    string])
	{
	own_thresholds = copy(by_subnet);

	for ( entry in entries )
		{
		local parts = split_string(strip(entry), / *= */);

		if ( strip(entry) == threshold_entry && is_valid_subnet(parts[0]) )
			own_thresholds[to_subnet(parts[0])] = to_count(parts[1]);
		else if ( Muster::Runtime::is_proxy )
			Muster::Runtime::warn(fmt("Muster: '%s' in subnet_scan_threshold_list is ignored; write it like 192.0.2.0/24=50",
			    entry));
		}
	}

function subnet_table_changed(name: string, value: table[subnet] of count)
    : table[subnet] of count
	{
	gather_own_thresholds(value, Muster::subnet_scan_threshold_list);
	return value;
	}

function subnet_list_changed(name: string, value: set[string]): set[string]
	{
	gather_own_thresholds(Muster::subnet_scan_thresholds, value);
	return value;
	}

event zeek_init() &priority=100
	{
	gather_own_thresholds(Muster::subnet_scan_thresholds,
	    Muster::subnet_scan_threshold_list);
	Option::set_change_handler("Muster::subnet_scan_thresholds",
	    subnet_table_changed);
	Option::set_change_handler("Muster::subnet_scan_threshold_list",
	    subnet_list_changed);
	}

function pair_limit(src: addr): count
	{
	return min_count(max_targets_per_source, src in own_thresholds ?
	    own_thresholds[src] : src in Site::local_nets ?
	    Muster::local_scan_threshold : Muster::scan_threshold);
	}

# The address that a source used last, of the many in an IPv6 /64.
function source_among(key: addr, targets: Failures): addr &is_used
	{
	local src = key;
	local last = Muster::Runtime::time_zero;

	if ( is_v6_addr(key) )
		for ( _, probe in targets )
			if ( probe$ts >= last )
				{
				src = probe$src;
				last = probe$ts;
				}

	return src;
	}

function standing_of(src: addr, targets: Failures): Standing &is_used
	{
	local pairs = |targets|;
	local limit = pair_limit(src);

	if ( src in own_thresholds )
		return pairs >= limit ? Standing($crossed="subnet") : Standing(
		    $missing=limit - pairs);

	local hosts_by_port: table[port] of count &default=0;
	local dark_hosts: set[addr];
	local widest = 0;
	local is_local = src in Site::local_nets;
	local sweep_limit = is_local ? never : Muster::sweep_threshold;

	if ( pairs < limit || |Muster::dark_nets| > 0 )
		for ( [dst, p] in targets )
			{
			if ( ++hosts_by_port[p] > widest )
				widest = hosts_by_port[p];

			if ( dst in Muster::dark_nets )
				add dark_hosts[dst];
			}

	local is_dark = |dark_hosts| >= Muster::dark_host_threshold;

	if ( is_dark )
		{
		limit = min_count(limit, is_local ? Muster::dark_local_scan_threshold :
		    Muster::dark_scan_threshold);
		sweep_limit = is_local ? never : min_count(sweep_limit,
		    Muster::dark_sweep_threshold);
		}

	if ( pairs >= limit || widest >= sweep_limit )
		return Standing($crossed=cat(is_dark ? "dark-" : "", pairs >= limit ? "pairs" :
		    "sweep"));

	local missing = min_count(limit - pairs, sweep_limit - widest);

	if ( |Muster::dark_nets| > 0 && ! is_dark )
		missing = min_count(missing, Muster::dark_host_threshold - |dark_hosts|);

	return Standing($missing=missing);
	}
