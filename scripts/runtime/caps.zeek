##! Keeps a table to its cap, and expires its entries. Both go a few entries at a time,
##! so that neither holds a node up. The owner keeps the table, which a Cap only lists.

@load ./clock
@load ./tables

module Muster::Runtime;

export {
	type Cap: record {
		## What the metric of evictions calls the table.
		name: string;
		is_full: function(): bool;
		## The higher, the longer an entry stays. Zero if it has expired or gone.
		worth: function(entry: any): double;
		## Deletes an entry from the table, if it is still there.
		drop: function(entry: any);
		## Each entry is checked for expiry about this often.
		period: interval &default=10min;

		entries: vector of any &default=vector();
		checked: count &default=0;
		swept: time &default=time_zero;
	};

	## Evicts entries while the table is full, and then lists a new one.
	##
	## entry: Its key, or its record.
	global add_entry: function(cap: Cap, entry: any);

	## Evicts entries while the table is full.
	global make_room: function(cap: Cap);
}

# The least of a few random entries is nearly always among the least of all.
const sample_size = 5;

const sweep_interval = 10sec;
const max_checked_at_once = 2000;

global caps: vector of Cap;

# The last entry takes its place.
function remove_entry(cap: Cap, place: count)
	{
	local entry = cap$entries[place];

	cap$entries[place] = cap$entries[-1];
	resize(cap$entries, |cap$entries| - 1);
	cap$drop(entry);
	}

function make_room(cap: Cap)
	{
	while ( |cap$entries| > 0 && cap$is_full() )
		{
		local victim = 0;
		local least = 1e300;
		local sampled = 0;

		while ( least > 0 && ++sampled <= sample_size )
			{
			local place = rand(|cap$entries|);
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
		}
	}

function add_entry(cap: Cap, entry: any)
	{
	if ( cap$swept == time_zero )
		{
		cap$swept = later(now(), time_zero + 1usec);
		caps += cap;
		}

	make_room(cap);
	cap$entries[|cap$entries|] = entry;
	}

function sweep(cap: Cap)
	{
	local share = min_double(( now() - cap$swept ) / cap$period, 1.0);
	local due = double_to_count(ceil(share * |cap$entries|));
	local left = min_count(due, max_checked_at_once);

	# A large table goes on in the next second.
	cap$swept += ( now() - cap$swept ) * ( left == due ? 1.0 : 1.0 * left / due );

	while ( left > 0 && |cap$entries| > 0 )
		{
		--left;
		cap$checked = cap$checked % |cap$entries|;

		if ( cap$worth(cap$entries[cap$checked]) > 0 )
			++cap$checked;
		else
			remove_entry(cap, cap$checked);
		}
	}

hook expire()
	{
	local due = now() - sweep_interval;

	for ( _, cap in caps )
		if ( cap$swept <= due )
			sweep(cap);
	}
