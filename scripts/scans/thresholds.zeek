##! Holds a source's failed targets against the thresholds.

@load ./failures

module Muster::Scans;

# Which threshold the targets cross, or how many more it takes at least.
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
	local src = source_among(key, targets);

	if ( src in Muster::subnet_scan_thresholds )
		{
		local own = min_count(Muster::subnet_scan_thresholds[src],
		    max_targets_per_source);

		return pairs >= own ? Standing($crossed="subnet") : Standing(
		    $missing=own - pairs);
		}

	local hosts_by_port: table[port] of count &default=0;
	local dark_hosts: set[addr];
	local widest = 0;
	local is_local = src in Site::local_nets;
	local pair_limit = is_local ? Muster::local_scan_threshold :
	    Muster::scan_threshold;
	local sweep_limit = is_local ? never : Muster::sweep_threshold;

	if ( pairs < pair_limit || |Muster::dark_nets| > 0 )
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
		pair_limit = min_count(pair_limit, is_local ?
		    Muster::dark_local_scan_threshold :
		    Muster::dark_scan_threshold);
		sweep_limit = is_local ? never : min_count(sweep_limit,
		    Muster::dark_sweep_threshold);
		}

	pair_limit = min_count(pair_limit, max_targets_per_source);

	if ( pairs >= pair_limit || widest >= sweep_limit )
		return Standing($crossed=cat(is_dark ? "dark-" : "", pairs >= pair_limit ?
		    "pairs" : "sweep"));

	local missing = min_count(pair_limit - pairs, sweep_limit - widest);

	if ( |Muster::dark_nets| > 0 && ! is_dark )
		missing = min_count(missing, Muster::dark_host_threshold - |dark_hosts|);

	return Standing($missing=missing);
	}
