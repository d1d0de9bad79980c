##! The active exemptions, and the count of their hits. They are indexed, so that
##! a look-up costs the same however many there are.

@load ./main
@load ./contents

module Muster::Files;

export {
	## For a detector that counts things before it raises an alarm. Alarms
	## themselves are checked anyway.
	##
	## detector: Its registered name.
	##
	## rule: The rule's name, or "".
	##
	## Returns: True also while this node still waits for the exemptions.
	global is_exempt: function(src: addr, dst: addr, p: port, detector: string,
	    rule: string): bool;

	## What an exemption can say about an alarm, apart from its source.
	type Finding: record {
		dst: subnet;
		p: port;
		## What the column "rule" may call it.
		names: vector of string;
	};

	global finding_of: function(alarm: Muster::Alarm): Finding;

	## Unlike *is_exempt*, this counts no hit.
	global exempts: function(src: addr, finding: Finding): bool;

	## True if a line for all of a source's traffic covers a part of the prefix,
	## which is one address or an IPv6 /64.
	global is_exempt_from_blocks: function(prefix: subnet): bool;
}

const any_address = [::]/0;
const any_port = 0/unknown;

type Exemption: record {
	place: string;
	src: subnet &default=any_address;
	dst: subnet &default=any_address;
	ports: set[port] &default=set(any_port);
	rule: string &default="";
	until: time &optional;
};

redef record Contents += {
	exemptions: vector of Exemption &default=vector();
};

# Places in active$exemptions, by src, dst, port and rule.
global lines_by_key: table[subnet, subnet, port, string] of vector of count;
global sources: set[subnet];
global targets: set[subnet];

# The IPv6 sources that are narrower than a /64, by their /64.
global narrow_sources: table[subnet] of vector of subnet;

# The narrowest thing that each line names, to turn most look-ups away at once.
type Prefilter: record {
	sources: set[subnet] &default=set();
	targets: set[subnet] &default=set();
	ports: set[port] &default=set();
};

global named_rules: set[string];

global hits: table[string] of count &default=0;
global hits_written = Muster::Runtime::time_zero;

# An IPv6 /64 is one host, like an IPv4 /32.
function narrowness(prefix: subnet): count
	{
	return is_v4_subnet(prefix) ? subnet_width(prefix) : subnet_width(prefix) / 2;
	}

function prefilter_for(detector: string): Prefilter
	{
	local filter = Prefilter();

	for ( _, line in active$exemptions )
		{
		if ( line$rule != ""
		    && line$rule != detector
		    && line$rule != Muster::Runtime::part_of[detector] )
			next;

		# A port counts as narrower than a site's networks, and wider than a /24.
		if ( any_port !in line$ports
		    && max_count(narrowness(line$src), narrowness(line$dst)) < 24 )
			filter$ports += line$ports;
		else if ( line$dst != any_address
		    && narrowness(line$dst) >= narrowness(line$src) )
			add filter$targets[line$dst];
		else
			add filter$sources[line$src];
		}

	# A line for an IPv4 source covers its translated addresses.
	if ( |filter$sources| > 0 )
		filter$sources += Muster::translation_prefixes;

	return filter;
	}

# Made for each detector when it first asks.
global prefilters: table[string] of Prefilter &default_insert=prefilter_for;

function add_narrow_source(src: subnet)
	{
	local holder = mask_addr(subnet_to_addr(src), 64);

	if ( holder in narrow_sources )
		narrow_sources[holder] += src;
	else
		narrow_sources[holder] = vector(src);
	}

hook activated(contents: Contents) &priority=10
	{
	# clear_table would leave a subnet table's prefix tree pointing at freed entries.
	lines_by_key = table();
	sources = set();
	targets = set();
	narrow_sources = table();
	clear_table(prefilters);
	named_rules = set();

	for ( number, line in contents$exemptions )
		{
		add sources[line$src];
		add targets[line$dst];
		add named_rules[line$rule];

		if ( subnet_width(line$src) > 64 )
			add_narrow_source(line$src);

		for ( p in line$ports )
			if ( [line$src, line$dst, p, line$rule] in lines_by_key )
				lines_by_key[line$src, line$dst, p, line$rule] += number;
			else
				lines_by_key[line$src, line$dst, p, line$rule] = vector(number);
		}
	}

# The first line of this source prefix that applies, or the number of lines.
function first_line(src: subnet, dsts: vector of subnet, p: port, rules: vector of
    string): count
	{
	local first = |active$exemptions|;

	for ( _, dst in dsts )
		for ( _, each_port in vector(p, any_port) )
			for ( _, rule in rules )
				if ( [src, dst, each_port, rule] in lines_by_key )
					for ( _, number in lines_by_key[src, dst, each_port, rule] )
						if ( ! active$exemptions[number]?$until
						    || network_time() < active$exemptions[number]$until )
							{
							first = min_count(first, number);
							break;
							}

	return first;
	}

# The line that applies, or the number of lines.
function line_for(src: addr, finding: Finding): count
	{
	local dsts = matching_subnets(finding$dst, targets);

	for ( _, prefix in matching_subnets(addr_to_subnet(src), sources) )
		{
		local number = first_line(prefix, dsts, finding$p, finding$names);

		if ( number < |active$exemptions| )
			return number;
		}

	return |src| == 128 && src in Muster::translation_prefixes ? line_for(
	    Muster::Runtime::untranslated(src), finding) : |active$exemptions|;
	}

function exempts(src: addr, finding: Finding): bool
	{
	return line_for(src, finding) < |active$exemptions|;
	}

function count_hit(src: addr, finding: Finding): bool
	{
	local number = line_for(src, finding);

	if ( number < |active$exemptions| )
		hits[active$exemptions[number]$place] += 1;

	return number < |active$exemptions|;
	}

function is_exempt(src: addr, dst: addr, p: port, detector: string,
    rule: string): bool
	{
	local filter = prefilters[detector];

	return Muster::Delivery::is_holding
	    || ( ( src in filter$sources || dst in filter$targets || p in filter$ports || ( rule != "" && rule in named_rules ) ) && count_hit(src, Finding($dst=addr_to_subnet(dst), $p=p, $names=vector("", detector, Muster::Runtime::part_of[detector], rule))) );
	}

function finding_of(alarm: Muster::Alarm): Finding
	{
	local detector = Muster::Runtime::detector_of[alarm$note];

	return Finding($dst=alarm?$dst ? addr_to_subnet(alarm$dst) : any_address,
	    $p=alarm?$p ? alarm$p : any_port, $names=vector("", detector,
	    Muster::Runtime::part_of[detector], to_lower(cat(alarm$note)),
	    alarm?$rule ? to_lower(alarm$rule) : ""));
	}

function is_exempt_from_blocks(prefix: subnet): bool
	{
	local overlapping = matching_subnets(prefix, sources);
	local none = |active$exemptions|;

	if ( prefix in narrow_sources )
		overlapping += narrow_sources[prefix];

	for ( _, src in overlapping )
		if ( first_line(src, vector(any_address), any_port, vector("", "blocks")) <
		    none )
			return T;

	return F;
	}

hook Muster::alarm_policy(alarm: Muster::Alarm) &priority=1000
	{
	if ( |lines_by_key| == 0 )
		return;

	local filter = prefilters[Muster::Runtime::detector_of[alarm$note]];

	if ( ( alarm$src in filter$sources || ( alarm?$dst && alarm$dst in
	    filter$targets ) || ( alarm?$p && alarm$p in filter$ports ) ||
	    to_lower(cat(alarm$note)) in named_rules || ( alarm?$rule &&
	    to_lower(alarm$rule) in named_rules ) )
	    && count_hit(alarm$src, finding_of(alarm)) )
		break;
	}

function write_hits()
	{
	for ( place, n in hits )
		Log::write(Muster::EXEMPTION_LOG, Muster::ExemptionInfo($ts=network_time(),
		    $node=Muster::Runtime::this_node, $line=place, $hits=n));

	clear_table(hits);
	hits_written = network_time();
	}

hook Muster::Runtime::expire()
	{
	if ( |hits| > 0 && network_time() - hits_written >= Muster::ledger_interval )
		write_hits();
	}

hook Muster::Runtime::stop_delivery()
	{
	write_hits();
	}
