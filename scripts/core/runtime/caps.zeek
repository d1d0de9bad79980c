##! Keeps a table to its cap, and expires its entries. Both go in slices,
##! so that neither holds a node up. The owner keeps the table, which a Cap only lists.

@load ./clock
@load ./slices

module Muster::Runtime;

export {
	## Entries dropped so far, by the name of the table. The ledger shows them.
	global evictions: table[string] of count &default=0;

	## Keeps a table to its size and expires its entries, a few at a time. Its owner
	## sets *name*, *is_full*, *worth* and *drop*.
	type Cap: record {
		## What the metric of evictions calls the table.
		name: string;
		is_full: function(): bool;
		## The higher, the longer an entry stays. Zero if it has expired or gone.
		worth: function(entry: any): double;
		## Deletes an entry from the table, if it is still there.
		drop: function(entry: any);

		## When one goes, the last takes its place. So a walk from the end may pause,
		## and misses none.
		entries: vector of any &default=vector();
		## The entries that this pass has yet to check for expiry.
		unchecked: count &default=0;
	};

	## Has its entries expire from now on.
	global new_cap: function(cap: Cap): Cap;

	## Evicts entries while the table is full, and then lists a new one.
	##
	## entry: Its key, or its record.
	global add_entry: function(cap: Cap, entry: any);

	## Evicts entries while the table is full. If that takes long, it goes on later.
	global make_room: function(cap: Cap);
}

# The least of a few random entries is nearly always among the least of all.
const sample_size = 5;

const sweep_interval = 5min;
global next_sweep = time_zero;

global caps: vector of Cap;

# ZAM frees an element of a vector of any twice when it is overwritten.
function remove_entry(cap: Cap, place: count) &no_ZAM_opt
	{
	local entry = cap$entries[place];

	cap$entries[place] = cap$entries[-1];
	cap$entries[-1 :] = vector();
	cap$drop(entry);
	}

# True if the table is still full.
function evict_one(cap: Cap): bool
	{
	if ( |cap$entries| == 0 || ! cap$is_full() )
		return F;

	local victim = 0;
	local least = 1e300;
	local sampled = 0;

	while ( least > 0 && ++sampled <= min_count(sample_size, |cap$entries|) )
		{
		local place = |cap$entries| > sample_size ? rand(|cap$entries|) : sampled - 1;
		local worth = cap$worth(cap$entries[place]);

		if ( worth < least )
			{
			least = worth;
			victim = place;
			}
		}

	if ( least > 0 )
		evictions[cap$name] += 1;

	remove_entry(cap, victim);
	return cap$is_full();
	}

function make_room(cap: Cap)
	{
	if ( evict_one(cap) )
		in_slices("evict " + cap$name, function[cap](): bool
			{
			return evict_one(cap);
			});
	}

function new_cap(cap: Cap): Cap
	{
	caps += cap;
	return cap;
	}

function add_entry(cap: Cap, entry: any)
	{
	if ( cap$is_full() )
		make_room(cap);

	cap$entries[|cap$entries|] = entry;
	}

function check_one(cap: Cap): bool
	{
	cap$unchecked = min_count(cap$unchecked, |cap$entries|);

	if ( cap$unchecked > 0 && cap$worth(cap$entries[--cap$unchecked]) == 0 )
		remove_entry(cap, cap$unchecked);

	return cap$unchecked > 0;
	}

function sweep(cap: Cap)
	{
	cap$unchecked = cap$unchecked > 0 ? cap$unchecked : |cap$entries|;
	in_slices("sweep " + cap$name, function[cap](): bool
		{
		return check_one(cap);
		});
	}

hook expire()
	{
	if ( now() < next_sweep )
		return;

	next_sweep = now() + sweep_interval;

	for ( _, cap in caps )
		sweep(cap);
	}
