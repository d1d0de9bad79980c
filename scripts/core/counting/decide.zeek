##! On proxies: announces the tallies that are due, and decides once the senders have answered.

@load ./sender
@load ./tallies
@load ./threshold

module Muster::Counting;

export {
	## Returns: A time up to which all decisions have been made.
	global decided_until: function(): time;
}

# Of this round: its tallies with the seconds at which they were due, and its announcement.
type Turn: record {
	tally: Muster::Tally;
	due: count;
};

global turns: vector of Turn;
global turns_taken = 0;
global announcement = Announcement();
global checked_second = 0.0;

# So that an announcement stays small.
const max_announced = 2000;

# With no further packets, what is due this soon is decided.
const time_after_last = 10sec;

function decided_until(): time
	{
	local first = |turns| > 0 ? turns[0]$due - 1.0 : |horizon|;

	for ( second in by_second )
		first = min_double(first, second - 1.0);

	return double_to_time(first);
	}

function decide(state: Muster::CounterState, tally: Muster::Tally)
	{
	local counter = state$counter;
	local decision = counter?$decide ? counter$decide(tally) :
	    Muster::decide_by_threshold(tally);

	tally$gap = decision$gap;

	if ( decision?$alarm )
		{
		start_reporting(counter, tally, decision$alarm);
		return;
		}

	delete tally$counts;

	if ( |tally$successes| > 0 )
		tally$successes = some_of(tally$successes, tally$first - state$lead,
		    counter$max_successes);

	if ( decision?$again )
		look_at(tally, decision$again);
	else
		for ( _, attempt in tally$attempts )
			delete attempt$about;
	}

function look(tally: Muster::Tally)
	{
	local state = counters[tally$name];

	tally$due = 0;
	tally$plain_until = Muster::Runtime::time_zero;

	if ( tally$is_reported )
		report(tally);
	else if ( |tally$failures| > 0 )
		decide(state, tally);

	if ( tally$is_reported && |tally$successes| > 0 )
		report(tally);

	# Half of a full tally goes, and so do the successes that have offset that half.
	if ( |tally$failures| >= state$counter$max_failures && tally$due == 0 )
		{
		Muster::keep_failures(tally, some_of(tally$failures, tally$last - ( tally$last -
		    tally$first ) / 2, state$counter$max_failures / 2));
		tally$successes = some_of(tally$successes, tally$first,
		    state$counter$max_successes);
		}

	state$items = state$items + |tally$failures| + |tally$successes| - tally$size;
	tally$size = |tally$failures| + |tally$successes|;
	save(tally);

	if ( state$items > Muster::max_counted_items )
		Muster::Runtime::make_room(state$cap);
	}

function take_turn(): bool
	{
	if ( turns_taken == |turns| )
		{
		turns = vector();
		turns_taken = 0;
		return F;
		}

	local turn = turns[++turns_taken - 1];

	if ( turn$tally$due == turn$due )
		look(turn$tally);

	return T;
	}

function start_round(until: time)
	{
	local seconds = table_keys(by_second) as set[count] as vector of count;

	announcement = Announcement($round=++round);

	for ( _, second in sort(seconds) as vector of count )
		if ( second <= |until| && |turns| < max_announced )
			{
			for ( _, tally in by_second[second] )
				if ( tally$due == second )
					{
					turns += Turn($tally=tally, $due=second);

					if ( ! tally$is_reported )
						add announcement$wanted[tally$name, tally$key];
					}

			delete by_second[second];
			}

	if ( |announcement$wanted| > 0 )
		hook announce(announcement);
	}

function announce_reported()
	{
	local news = Announcement();

	for ( [name, key], tally in untold )
		if ( |news$reported| < max_announced )
			news$reported[name, key] = Muster::Counts($first=tally$last,
			    $last=tally$last,
			    $until=tally$last + Muster::incident_idle_timeout,
			    $watch_until=tally$last + tally$watch);

	for ( [name, key] in news$reported )
		delete untold[name, key];

	hook announce(news);
	}

hook Muster::Runtime::tick()
	{
	move_horizon();

	if ( |turns| == 0
	    && |by_second| > 0
	    && ( floor(|horizon|) != checked_second || Muster::Runtime::clustered )
	    && Muster::backlog_has_room() )
		{
		checked_second = floor(|horizon|);
		start_round(is_clock_running ? horizon : horizon + time_after_last);
		}

	if ( |turns| > 0 && ( |announcement$wanted| == 0 || all_have_answered() ) )
		Muster::Runtime::in_slices("decisions", take_turn);

	if ( |untold| > 0 )
		announce_reported();

	if ( |unsaved| > 0 )
		send_copies();
	}

@if ( Muster::Runtime::clustered )
# The backend may have dropped it.
hook Muster::Runtime::each_second()
	{
	if ( |turns| > 0 && ! all_have_answered() )
		hook announce(announcement);
	}
@endif

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |turns| + |untold|;

	for ( second, tallies in by_second )
		if ( second <= |horizon + time_after_last| )
			report$unsettled += |tallies|;
	}

# While a worker goes on, the next proxy decides. With a store, so can the next run.
hook Muster::Runtime::stop_detectors() &priority=-4
	{
	move_horizon();
	move_horizon();

	while ( ! is_clock_running || ! Muster::Runtime::clustered )
		{
		flush_all();

		if ( |turns| == 0 )
			start_round(horizon + ( Muster::state_dir == "" ? 5min : time_after_last ));

		if ( |turns| == 0 )
			break;

		while ( take_turn() )
			next;
		}

	for ( _, tallies in by_second )
		for ( _, tally in tallies )
			if ( tally$is_reported && tally$due > 0 )
				look(tally);

	# The manager may not take them all before it stops too, so those with the most evidence go first.
	if ( keeps_copies() )
		for ( _, is_first_pass in vector(T, F) )
			for ( _, state in counters )
				for ( _, tally in state$tallies )
					if ( ( tally$due > 0 || ( |tally$failures| > 0 && ! tally$is_reported ) )
					    && ( |tally$failures| >= min_saved_failures ? is_first_pass : ! is_first_pass && ! Muster::is_amid_flood(tally) ) )
						add_copy(tally);

	send_copies();
	}
