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

	## The narrowest thing that each line names, to turn most look-ups away at once.
	type Prefilter: record {
		sources: set[subnet] &default=set();
		targets: set[subnet] &default=set();
		ports: set[port] &default=set();
	};

	global finding_of: function(alarm: Muster::Alarm): Finding;

	## Unlike *is_exempt*, this counts no hit.
	global exempts: function(src: addr, finding: Finding): bool;

	## True if a line for all of a source's traffic covers a part of the prefix,
	## which is one address or an IPv6 /64.
	global is_exempt_from_blocks: function(prefix: subnet): bool;

	## The same for the lines within a wider prefix. It looks at every source.
	global holds_exempt: function(prefix: subnet): bool;

	## The *src* of every line, whatever it exempts from.
	global exempt_sources: function(): set[subnet];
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
	# Set once the operator has been told.
	has_ended: bool &optional;
};

redef record Contents += {
	# How many there are. The lines themselves are in an Index.
	exemptions: count &default=0;
};

type Lines: vector of Exemption;

type Index: record {
	lines: Lines &default=Lines();
	# Places in *lines*: by src, dst, port and rule, and of those with an until.
	by_key: table[subnet, subnet, port, string] of vector of count;
	ending: vector of count &default=vector();
	sources: set[subnet] &default=set();
	targets: set[subnet] &default=set();
	rules: set[string] &default=set();
	# The IPv6 sources that are narrower than a /64, by their /64.
	narrow_sources: table[subnet] of vector of subnet;
	# By detector.
	filters: table[string] of Prefilter &default=table();
};

function new_index(): Index
	{
	return Index($by_key=table() &default_insert=vector(),
	    $narrow_sources=table() &default_insert=vector());
	}

# The next one is built line by line, and takes over when it is whole.
global index = new_index();
global coming = new_index();

# The parts of earlier ones. Even freeing them all at once would hold a node up.
global discarded: vector of any;

global hits: table[string] of count &default=0;
global hits_written = Muster::Runtime::time_zero;

# An IPv6 /64 is one host, like an IPv4 /32.
function narrowness(prefix: subnet): count
	{
	return is_v4_subnet(prefix) ? subnet_width(prefix) : subnet_width(prefix) / 2;
	}

# One that was not registered gets a coarser filter.
function prefilter_for(detector: string): Prefilter
	{
	local filter = Prefilter($sources=index$sources);

	if ( detector in index$filters )
		filter = index$filters[detector];

	# A line for an IPv4 source covers its translated addresses.
	if ( |filter$sources| > 0 )
		for ( prefix in Muster::translation_prefixes )
			add filter$sources[prefix];

	return filter;
	}

export {
	## Filled in for each detector when it first asks.
	global prefilters: table[string] of Prefilter &default_insert=prefilter_for;
}

function free_some(): bool
	{
	if ( |discarded| == 0 )
		return F;

	if ( discarded[-1] is Lines && |discarded[-1] as Lines| > 1000 )
		{
		local lines = discarded[-1] as Lines;

		lines[-1000 :] = vector();
		}
	else
		discarded[-1 :] = vector();

	return T;
	}

function start_index()
	{
	for ( _, filter in coming$filters )
		discarded[|discarded|] = filter;

	local parts: vector of any = {
		coming$lines,
		coming$by_key,
		coming$sources,
		coming$targets,
		coming$narrow_sources
	};

	discarded += parts;
	coming = new_index();
	Muster::Runtime::in_slices("old exemptions", free_some);
	}

function add_to_filters(line: Exemption)
	{
	if ( |coming$filters| == 0 )
		for ( _, name in Muster::Runtime::detector_of )
			coming$filters[name] = Prefilter();
	local src_narrowness = narrowness(line$src);
	local dst_narrowness = narrowness(line$dst);

	for ( detector, filter in coming$filters )
		if ( line$rule != ""
		    && line$rule != detector
		    && line$rule != Muster::Runtime::part_of[detector] )
			next;
		# A port counts as narrower than a site's networks, and wider than a /24.
		else if ( any_port !in line$ports
		    && src_narrowness < 24
		    && dst_narrowness < 24 )
			for ( p in line$ports )
				add filter$ports[p];
		else if ( line$dst != any_address && dst_narrowness >= src_narrowness )
			add filter$targets[line$dst];
		else
			add filter$sources[line$src];
	}

function add_line(line: Exemption)
	{
	local number = |coming$lines|;

	coming$lines += line;
	add coming$sources[line$src];
	add coming$targets[line$dst];
	add coming$rules[line$rule];
	add_to_filters(line);

	if ( line?$until )
		coming$ending += number;

	if ( subnet_width(line$src) > 64 )
		coming$narrow_sources[mask_addr(subnet_to_addr(line$src), 64)] += line$src;

	for ( p in line$ports )
		coming$by_key[line$src, line$dst, p, line$rule] += number;
	}

hook activated(contents: Contents) &priority=10
	{
	local old = index;

	index = coming;
	coming = old;
	clear_table(prefilters);
	start_index();
	}

# The first line of this source prefix that applies, or the number of lines.
function first_line(src: subnet, dsts: vector of subnet, p: port, rules: vector of
    string): count
	{
	local first = |index$lines|;

	for ( _, dst in dsts )
		for ( _, each_port in vector(p, any_port) )
			for ( _, rule in rules )
				if ( [src, dst, each_port, rule] in index$by_key )
					for ( _, number in index$by_key[src, dst, each_port, rule] )
						if ( ! index$lines[number]?$until
						    || network_time() < index$lines[number]$until )
							{
							first = min_count(first, number);
							break;
							}

	return first;
	}

# The line that applies, or the number of lines.
function line_for(src: addr, finding: Finding): count
	{
	local dsts = matching_subnets(finding$dst, index$targets);

	for ( _, prefix in matching_subnets(addr_to_subnet(src), index$sources) )
		{
		local number = first_line(prefix, dsts, finding$p, finding$names);

		if ( number < |index$lines| )
			return number;
		}

	return |src| == 128 && src in Muster::translation_prefixes ? line_for(
	    Muster::Runtime::untranslated(src), finding) : |index$lines|;
	}

function exempts(src: addr, finding: Finding): bool
	{
	return line_for(src, finding) < |index$lines|;
	}

function count_hit(src: addr, finding: Finding): bool
	{
	local number = line_for(src, finding);

	return number < |index$lines| && ++hits[index$lines[number]$place] > 0;
	}

function is_exempt(src: addr, dst: addr, p: port, detector: string,
    rule: string): bool
	{
	local filter = prefilters[detector];

	return awaits_files
	    || ( ( src in filter$sources || dst in filter$targets || p in filter$ports || ( rule != "" && rule in index$rules ) ) && count_hit(src, Finding($dst=addr_to_subnet(dst), $p=p, $names=vector("", detector, Muster::Runtime::part_of[detector], rule))) );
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
	local overlapping = matching_subnets(prefix, index$sources);

	if ( subnet_width(prefix) == 64 && prefix in index$narrow_sources )
		overlapping += index$narrow_sources[prefix];

	for ( _, src in overlapping )
		if ( first_line(src, vector(any_address), any_port, vector("", "blocks")) <
		    |index$lines| )
			return T;

	return F;
	}

function exempt_sources(): set[subnet]
	{
	return index$sources;
	}

function holds_exempt(prefix: subnet): bool
	{
	for ( src in index$sources )
		if ( subnet_to_addr(src) in prefix && is_exempt_from_blocks(src) )
			return T;

	return F;
	}

hook Muster::alarm_policy(alarm: Muster::Alarm) &priority=100
	{
	local filter = prefilters[Muster::Runtime::detector_of[alarm$note]];

	if ( |index$by_key| > 0
	    && ( alarm$src in filter$sources || ( alarm?$dst && alarm$dst in filter$targets ) || ( alarm?$p && alarm$p in filter$ports ) || to_lower(cat(alarm$note)) in index$rules || ( alarm?$rule && to_lower(alarm$rule) in index$rules ) )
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
