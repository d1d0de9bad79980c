##! Helps tables keep to their caps: picks what goes first, and counts it.

module Muster::Runtime;

export {
	## Entries dropped so far, by the name of the table. The ledger shows them.
	global evictions: table[string] of count &default=0;

	## Picks the lightest 1/*divisor* of a full table, and counts them as evicted.
	##
	## Returns: Their places in *weights*.
	global evict: function(name: string, weights: vector of count, divisor: count)
	    : vector of count;

	## Returns: How often to look through a table of this size for idle entries.
	global expiry_interval: function(entries: count): interval;

	## For a number that stands in for a set, with a bit for each hashed member.
	##
	## Returns: How many members the set has at least.
	global bits_set: function(bits: count): count;
}

function evict(name: string, weights: vector of count, divisor: count): vector of
    count
	{
	local lightest = order(weights)[: |weights| / divisor + 1];

	evictions[name] += |lightest|;
	return lightest;
	}

function expiry_interval(entries: count): interval
	{
	return 5sec + min_count(entries, 875) * 200msec;
	}

function bits_set(bits: count): count
	{
	local found = 0;

	while ( bits > 0 )
		{
		bits = bits & ( bits - 1 );
		++found;
		}

	return found;
	}
