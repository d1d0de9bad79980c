##! Lets something happen only so often. Muster::State::take_turn does the same
##! across restarts.

module Muster::Runtime;

export {
	## A time at which something happened, and what it was about.
	type Turn: record {
		at: time;
		item: string &optional;
	};

	## The recent turns, oldest first.
	type Turns: vector of Turn;

	## Allows *limit* turns in any *period*, and each *item* only one of them.
	##
	## Returns: Which of them this one is, from 1, or 0 if it is refused.
	global take_turn: function(turns: Turns, turn: Turn, limit: count,
	    period: interval): count;
}

function take_turn(turns: Turns, turn: Turn, limit: count, period: interval)
    : count
	{
	local over = 0;

	while ( over < |turns| && turn$at - turns[over]$at >= period )
		++over;

	if ( over > 0 )
		turns[:over] = Turns();

	if ( |turns| >= limit )
		return 0;

	if ( turn?$item )
		for ( _, earlier in turns )
			if ( earlier?$item && earlier$item == turn$item )
				return 0;

	turns += turn;
	return |turns|;
	}
