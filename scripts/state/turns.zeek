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
}

# Earlier releases have stored one time, a list of times, or this.
type Times: vector of time;

type ItemsSince: record {
	since: time;
	rules: set[string] &default=set();
	proxies: set[string] &default=set();
};

function kept_turns(key: string): Muster::Runtime::Turns
	{
	local turns = Muster::Runtime::Turns();
	local kept = get(key, Muster::Runtime::Turns);

	if ( kept$valid )
		return kept$v as Muster::Runtime::Turns;

	if ( get(key, time)$valid )
		turns += Muster::Runtime::Turn($at=get(key, time)$v as time);
	else if ( get(key, Times)$valid )
		for ( _, at in get(key, Times)$v as Times )
			turns += Muster::Runtime::Turn($at=at);
	else if ( get(key, ItemsSince)$valid )
		{
		local items = get(key, ItemsSince)$v as ItemsSince;

		for ( item in items$rules | items$proxies )
			turns += Muster::Runtime::Turn($at=items$since, $item=item);
		}

	return turns;
	}

function take_turn(key: string, at: time, limit: count, period: interval,
    item: string): count
	{
	local turns = kept_turns(key);
	local turn = Muster::Runtime::Turn($at=at);

	if ( item != "" )
		turn$item = item;

	local number = Muster::Runtime::take_turn(turns, turn, limit, period);

	if ( number > 0 )
		put(key, turns, period);

	return number;
	}
