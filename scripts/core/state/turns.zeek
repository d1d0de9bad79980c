##! Limits on how often a notice or a mail goes out, which outlast a restart.

@load ./entries

module Muster::State;

export {
	## Allows *limit* turns in any *period*.
	##
	## at: The time of this one.
	##
	## item: If there is one, it gets only one of those turns.
	##
	## Returns: Which of them this one is, from 1, or 0 if it is refused.
	global take_turn: function(key: string, at: time, limit: count,
	    period: interval, item: string &default=""): count;

	## A time at which something happened, and what it was about.
	type Turn: record {
		at: time;
		item: string &default="";
	};

	type Turns: vector of Turn;

	## Runs for a key that holds something else, and adds the turns that this stands for.
	global migrating_turns: hook(key: string, turns: Turns);
}

function take_turn(key: string, at: time, limit: count, period: interval,
    item: string): count
	{
	local kept = get_or(key, Turns, Turns()) as Turns;
	local turns = Turns();

	if ( |kept| == 0 && key in entries )
		hook migrating_turns(key, kept);

	for ( _, turn in kept )
		if ( at - turn$at < period )
			{
			if ( |turns| + 1 >= limit || ( item != "" && turn$item == item ) )
				return 0;

			turns += turn;
			}

	turns += Turn($at=at, $item=item);
	put(key, turns, period);
	return limit > 0 ? |turns| : 0;
	}
