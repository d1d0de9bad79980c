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

# A time at which something happened, and what it was about.
type Turn: record {
	at: time;
	item: string &default="";
};

type Turns: vector of Turn;

# Earlier releases have stored one time, a list of times, or the items since a time.
type Times: vector of time;

type ItemsSince: record {
	since: time;
	rules: set[string] &default=set();
	proxies: set[string] &default=set();
};

function kept_turns(key: string): Turns
	{
	local turns = get_or(key, Turns, Turns()) as Turns;

	if ( |turns| > 0 )
		return turns;

	for ( _, at in get(key, time)$valid ? Times(get(key, time)$v as time) : get_or(key,
	    Times, Times()) as Times )
		turns += Turn($at=at);

	local items = get_or(key, ItemsSince, ItemsSince(
	    $since=Muster::Runtime::time_zero)) as ItemsSince;

	for ( item in items$rules | items$proxies )
		turns += Turn($at=items$since, $item=item);

	return turns;
	}

function take_turn(key: string, at: time, limit: count, period: interval,
    item: string): count
	{
	local turns = Turns();

	for ( _, turn in kept_turns(key) )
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
