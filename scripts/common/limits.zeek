##! Counts what full tables give up, and picks what goes first.

module Muster;

# Entries dropped so far, by the name of the table.
global evictions: table[string] of count &default=0;

# Which entries of a full table go: all that weigh less than *weight*, and
# *ties* of those that weigh exactly that.
type Cutoff: record {
	weight: count;
	ties: count;
};

# Finds the cutoff for the *wanted* lightest entries, given the number of
# entries of each weight.
function lightest(entries_by_weight: table[count] of count, wanted: count)
    : Cutoff &is_used
	{
	local weights: vector of count = vector();

	for ( weight in entries_by_weight )
		weights += weight;

	sort(weights);

	for ( _, weight in weights )
		{
		if ( entries_by_weight[weight] >= wanted )
			return Cutoff($weight=weight, $ties=wanted);

		wanted -= entries_by_weight[weight];
		}

	return Cutoff($weight=|weights| > 0 ? weights[-1] + 1 : 0, $ties=0);
	}

function falls_below(cutoff: Cutoff, weight: count): bool &is_used
	{
	if ( weight != cutoff$weight || cutoff$ties == 0 )
		return weight < cutoff$weight;

	--cutoff$ties;
	return T;
	}

function lightest_quarter(weights: table[addr] of count): vector of addr
    &is_used
	{
	local entries_by_weight: table[count] of count &default=0;
	local leaving: vector of addr = vector();

	for ( _, weight in weights )
		entries_by_weight[weight] += 1;

	local cutoff = lightest(entries_by_weight, |weights| / 4 + 1);

	for ( key, weight in weights )
		if ( falls_below(cutoff, weight) )
			leaving += key;

	return leaving;
	}

# Large tables are swept less often, so that sweeping stays a small share of the work.
function sweep_interval(entries: count): interval &is_used
	{
	return 5sec + min_count(entries, 875) * 200msec;
	}
