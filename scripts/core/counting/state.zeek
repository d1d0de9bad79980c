##! What a node holds for each counter, and what travels between nodes.

@load ./main

module Muster::Counting;

export {
	## Whether workers that read files wait for the proxies' decisions.
	const waits_for_announcements = F &redef;

	## Returns: Any *most* of the items from a time on.
	global some_of: function(items: Muster::Items, since: time, most: count)
	    : Muster::Items;
}

# By source.
type SuccessesOf: table[addr] of Muster::Items;
type CountsOf: table[addr] of Muster::Counts;

type Service: record {
	host: addr;
	p: port;
	last: time;
};

# The traffic that services were learned from.
type Sample: record {
	connections: count &default=0;
	first: time &default=Muster::Runtime::time_zero;
	last: time &default=Muster::Runtime::time_zero;
};

# A tally as JSON, which the manager keeps and need not read.
type Copy: record {
	key: addr;
	json: string;
	lifetime: interval &default=0sec;
};

# Nearly all failures are of this kind, and each field costs a worker and a proxy time.
type Probe: record {
	src: addr;
	dst: addr;
	p: port;
	ts: time;
};

# One counter's news. Those about services have no name.
type Batch: record {
	name: string &default="";
	probes: vector of Probe &default=vector();
	failures: vector of Muster::Attempt &default=vector();
	successes: SuccessesOf &default=table();
	counts: CountsOf &default=table();
	copies: vector of Copy &default=vector();
	services: vector of Service &default=vector();
	sample: Sample &optional;
	# It comes again after a fault.
	is_resent: bool &default=F;
	# When its worker has stopped.
	stopped: time &optional;
};

# From a proxy to the senders, by counter and source.
type Announcement: record {
	round: count &default=0;
	wanted: set[string, addr] &default=set();
	reported: table[string, addr] of Muster::Counts &default=table();
};

redef record Muster::CounterState += {
	# The counter's, with their defaults.
	lead: interval &default=0sec;
	first_look: double &default=0.0;
	first_look_v6: double &default=0.0;
	# On a sender. The successes are in two generations, so that none needs a timer.
	successes: SuccessesOf &optional;
	older: SuccessesOf &default=table();
	# The successes that this generation has room for.
	room: count &default=0;
	swapped: time &default=Muster::Runtime::time_zero;
	reported: CountsOf &default=table();
	filter: Muster::Files::Prefilter &default=Muster::Files::Prefilter();
	# Whether the filter names any target.
	checks_targets: bool &default=F;
	batch: Batch &optional;
	# On a proxy.
	tallies: table[addr] of Muster::Tally &optional;
	items: count &default=0;
	cap: Muster::Runtime::Cap &optional;
	# The new sources since a time, and the latest flood of them.
	newcomers: count &default=0;
	newcomers_since: time &default=Muster::Runtime::time_zero;
	flood_began: time &default=Muster::Runtime::time_zero;
	flood_ends: time &default=Muster::Runtime::time_zero;
	# Set while new sources are kept out, with their failures.
	kept_out: opaque of bloomfilter &optional;
};

global counters: table[string] of Muster::CounterState &ordered;

# Stands for a source that has no tally.
global no_tally = Muster::Tally($name="", $key=[::], $src=[::], $gap=0,
    $first=Muster::Runtime::time_zero, $visit=Muster::Runtime::time_zero,
    $last=Muster::Runtime::time_zero);

# Counts are passed on once they have this many targets, or else after a while.
const max_counts = 5000;

# These carry a batch from a sender, and from a proxy. A standalone Zeek calls the next two at once.
global to_proxies: hook(batch: Batch);
global to_manager: hook(batch: Batch) &is_used;

global reached_proxy: hook(batch: Batch);
global reached_manager: hook(batch: Batch, proxy: string);

# Runs when a counter is first registered.
global registered: hook(name: string);

# Carries an announcement to the senders.
global announce: hook(news: Announcement) &is_used;

@if ( ! Muster::Runtime::clustered )
hook to_proxies(batch: Batch)
	{
	hook reached_proxy(batch);
	}

hook to_manager(batch: Batch)
	{
	hook reached_manager(batch, Muster::Runtime::this_node);
	}
@endif

function size_of(batch: Batch): count
	{
	return |batch$probes| + |batch$failures| + |batch$successes| + |batch$counts| +
	    |batch$copies|;
	}

function some_of(items: Muster::Items, since: time, most: count): Muster::Items
	{
	local kept: Muster::Items;

	for ( [dst, p, item, repeat], ts in items )
		if ( |kept| == most )
			break;
		else if ( ts >= since )
			kept[dst, p, item, repeat] = ts;

	return kept;
	}
