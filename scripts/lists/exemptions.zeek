##! The exemptions in force, and the count of their hits.

@load ./main

module Muster;

export {
	redef enum Log::ID += { EXEMPTION_LOG };

	## A row of muster_exemption.log: one line's hits on one node since its last row.
	type ExemptionInfo: record {
		ts: time &log;
		node: string &log;
		## The file and line.
		line: string &log;
		hits: count &log;
	};

	global log_policy_exemption: Log::PolicyHook;
}

# What is unset matches anything.
type Exemption: record {
	place: string;
	src: subnet &optional;
	dst: subnet &optional;
	ports: set[port] &optional;
	# A rule's name, or "urls", "scans" or "blocks".
	rule: string &optional;
	until: time &optional;
};

redef record Lists += {
	exemptions: vector of Exemption &default=vector();
};

global exemptions_by_source: table[subnet] of vector of Exemption;
global have_exemptions = F;

global exemption_hits: table[string] of count &default=0;
global hits_written = double_to_time(0);

hook lists_installed(lists: Lists)
	{
	# clear_table would leave the prefix tree pointing at freed entries.
	exemptions_by_source = table();
	have_exemptions = |lists$exemptions| > 0;

	for ( _, exemption in lists$exemptions )
		{
		local src = exemption?$src ? exemption$src : [::]/0;

		if ( ! check_subnet(src, exemptions_by_source) )
			exemptions_by_source[src] = vector();

		exemptions_by_source[src] += exemption;
		}
	}

function applies_to(exemption: Exemption, activity: string, rule: string): bool
    &is_used
	{
	return ( ! exemption?$rule || exemption$rule == activity || exemption$rule ==
	    rule )
	    && ( ! exemption?$until || network_time() < exemption$until );
	}

function is_exempt(src: addr, dst: addr, p: port, activity: string,
    rule: string): bool &is_used
	{
	if ( src !in exemptions_by_source )
		return F;

	for ( _, prefix in matching_subnets(addr_to_subnet(src),
	    exemptions_by_source) )
		for ( _, exemption in exemptions_by_source[prefix] )
			if ( ( ! exemption?$dst || dst in exemption$dst )
			    && ( ! exemption?$ports || p in exemption$ports )
			    && applies_to(exemption, activity, rule) )
				{
				exemption_hits[exemption$place] += 1;
				return T;
				}

	return F;
	}

function write_hits()
	{
	for ( place, hits in exemption_hits )
		Log::write(EXEMPTION_LOG, ExemptionInfo($ts=network_time(), $node=this_node,
		    $line=place, $hits=hits));

	clear_table(exemption_hits);
	hits_written = network_time();
	}

hook sweep()
	{
	if ( |exemption_hits| > 0
	    && network_time() - hits_written >= ledger_interval )
		write_hits();
	}

event zeek_init() &priority=5
	{
	Log::create_stream(EXEMPTION_LOG, Log::Stream($columns=ExemptionInfo,
	    $path="muster_exemption", $policy=log_policy_exemption));
	}

event zeek_done()
	{
	write_hits();
	}
