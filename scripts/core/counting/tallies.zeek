##! On proxies: takes failures into tallies, and puts a tally on the schedule when its weight
##! could be enough. Forged sources come in great numbers and send a packet or two, so during
##! a flood a table that is half full takes a new source only at its third failure.

@load ./copies
@load ./report

module Muster::Counting;

# By the second at which they are due.
global by_second: table[count] of vector of Muster::Tally
    &default_insert=vector();

# Failures that arrive late still wait this long for the successes beside them.
const least_delay = 2sec;

# Each report costs the manager far more than a failure costs a proxy.
const report_interval = 2min;

# The age at which a tally is worth half as much.
const half_life = 1hr;

const failures_to_pass = 3;
const newcomers_per_check = 10;

# 12 MB, which is right for the failures of 4 million sources.
const bloom_cells = 48000000;
const max_bloom_entries = 4000000;

function look_at(tally: Muster::Tally, ts: time)
	{
	local second = double_to_count(ceil(|ts|));

	if ( tally$due == 0 || tally$due > second )
		by_second[tally$due = second] += tally;
	}

function look_for_report(tally: Muster::Tally)
	{
	look_at(tally, horizon + ( |tally$counts$hosts| + |tally$counts$ports| >=
	    max_counts ? 0sec : min_interval(report_interval,
	    Muster::incident_idle_timeout / 4) ));
	}

# Evidence over age. A source that comes back each hour thus outlasts a day of noise.
function worth_of(entry: any): double
	{
	local tally = entry as Muster::Tally;
	local age = max_interval(0sec, horizon - tally$last);

	return tally$due == 0 && age > lifetime_of(tally) ? 0.0 : ( tally?$alarm ? 25.0 : 1.0
	    + min_count(|tally$failures|, 25) ) / ( 1 + age / half_life ) / (
	    counters[tally$name]$items > Muster::max_counted_items ? 1 +
	    tally$size : 1 );
	}

function drop(entry: any)
	{
	local tally = entry as Muster::Tally;

	if ( tally$is_reported )
		report(tally);

	tally$due = 0;
	counters[tally$name]$items -= tally$size;
	delete counters[tally$name]$tallies[tally$key];
	}

# A hook, since ZAM crashes on a lambda that it has inlined twice.
hook registered(name: string)
	{
	counters[name]$cap = Muster::Runtime::new_cap(Muster::Runtime::Cap(
	    $name=name + "_sources", $worth=worth_of, $drop=drop,
	    $is_full=function[name](): bool
		{
		return |counters[name]$tallies| * counters[name]$counter$source_size >
		    Muster::max_counted_sources
		    || counters[name]$items > Muster::max_counted_items;
		}));
	}

function Muster::is_amid_flood(tally: Muster::Tally): bool
	{
	return tally$first >= counters[tally$name]$flood_began
	    && tally$last <= counters[tally$name]$flood_ends;
	}

function is_kept_out(state: Muster::CounterState, key: addr): bool
	{
	if ( bloomfilter_lookup(state$kept_out, key) + 1 >= failures_to_pass )
		return F;

	# In place: a new filter beside the old would raise the peak of memory.
	if ( ++Muster::Runtime::evictions["flood_sources"] % ( max_bloom_entries /
	    state$counter$source_size ) == 0 )
		bloomfilter_clear(state$kept_out);

	bloomfilter_add(state$kept_out, key);
	return T;
	}

# Runs at every few new sources.
function weigh_newcomers(state: Muster::CounterState, ts: time)
	{
	if ( ts - state$newcomers_since >= 1min )
		{
		state$newcomers_since = ts;
		state$newcomers = 0;
		}
	else if ( state$newcomers * 10 >= Muster::max_counted_sources )
		{
		# It may have begun before this count did, and workers' failures do not come in order.
		state$flood_began = ts - 1min > state$flood_ends ? ts - 1min :
		    state$flood_began;
		state$flood_ends = Muster::Runtime::later(state$flood_ends, ts + 1min);
		}

	if ( ts > state$flood_ends )
		delete state$kept_out;
	else if ( ! state?$kept_out
	    && |state$tallies| * state$counter$source_size * 2 >= Muster::max_counted_sources )
		state$kept_out = bloomfilter_counting_init(3, bloom_cells /
		    state$counter$source_size, failures_to_pass);

	Muster::Runtime::make_room(state$cap);
	}

# Returns no_tally if a flood keeps this source out.
function new_tally(state: Muster::CounterState, key: addr, ts: time)
    : Muster::Tally
	{
	if ( ++state$newcomers % newcomers_per_check == 0
	    || ts - state$newcomers_since >= 1min )
		weigh_newcomers(state, ts);

	if ( state?$kept_out && is_kept_out(state, key) )
		return no_tally;

	local tally = Muster::Tally($name=state$name, $key=key, $src=key, $first=ts,
	    $visit=ts, $last=ts, $plain_until=ts + state$lead, $gap=|key
	    | > 32 ? state$first_look_v6 : state$first_look);

	state$cap$entries[|state$cap$entries|] = state$tallies[key] = tally;
	return tally;
	}

# For a failure that may follow a pause, of a reported source, or one too many. True if it is to be kept.
function is_kept(state: Muster::CounterState, tally: Muster::Tally, dst: addr,
    p: port, ts: time): bool
	{
	local counter = state$counter;

	# Its incident has closed, so it begins again, and the senders must pass on each failure.
	if ( tally$is_reported
	    && ts - ( counter?$subject ? tally$alarm$ts : tally$last ) > Muster::incident_idle_timeout )
		{
		report(tally);
		delete untold[tally$name, tally$key];
		tally$is_reported = F;
		tally$gap = tally$due = tally$n = 0;
		tally$first = ts;
		}

	if ( ! tally$is_reported && tally$due == 0 && ts - tally$last > state$lead )
		{
		tally$visit = ts;

		if ( ts - tally$last > ( tally?$keep ? tally$keep : counter$window ) )
			forget_before(tally, ts);
		}

	if ( ! tally$is_reported && |tally$failures| < 2 * counter$max_failures )
		{
		tally$plain_until = ts + state$lead;
		return T;
		}

	count_target(tally, dst, p, ts);

	if ( tally$is_reported )
		look_for_report(tally);

	return tally$is_reported
	    && counter$keeps_failures
	    && |tally$failures| < 2 * counter$max_failures;
	}

# While a decision is pending, this runs now and then to keep the tally within its size.
function look_if_enough(state: Muster::CounterState, tally: Muster::Tally)
	{
	if ( tally$due == 0 && ! tally$is_reported )
		{
		if ( state$counter?$screen
		    && ( tally$gap = state$counter$screen(tally) ) > rounding )
			{
			save(tally);
			return;
			}

		look_at(tally, Muster::Runtime::later(( tally$crossed = tally$last ) +
		    state$counter$delay, horizon + least_delay));
		}

	tally$gap = state$counter$max_failures / 10;
	tally$plain_until = Muster::Runtime::time_zero;
	}

# Every failure comes here.
function take(state: Muster::CounterState, key: addr, dst: addr, p: port,
    item: string, ts: time, weight: double)
	{
	local tally = key in state$tallies ? state$tallies[key] : new_tally(state, key,
	    ts);

	if ( ts > tally$plain_until
	    && ( tally$name == "" || ! is_kept(state, tally, dst, p, ts) ) )
		return;

	tally$failures[dst, p, item, 0] = ts;
	tally$last = ts > tally$last ? ts : tally$last;
	++tally$n;

	if ( ( tally$gap -= weight ) <= rounding )
		look_if_enough(state, tally);
	}

function take_details(tally: Muster::Tally, attempt: Muster::Attempt)
	{
	# Only a failure that has made a decision due, or comes after it, can be the one too many.
	if ( tally$due == 0 || tally$is_reported )
		delete attempt$about;
	else if ( attempt?$about )
		attempt$about$ts = attempt$ts;

	if ( attempt$answered
	    && tally?$counts
	    && |tally$counts$answered| < max_answered )
		add tally$counts$answered[attempt$dst, attempt$p];

	if ( [attempt$dst, attempt$p, attempt$item] in tally$attempts )
		{
		local earlier = tally$attempts[attempt$dst, attempt$p, attempt$item];

		if ( attempt$weight <= earlier$weight )
			return;

		attempt$ts = earlier$ts;
		}

	if ( [attempt$dst, attempt$p, attempt$item, 0] in tally$failures )
		tally$attempts[attempt$dst, attempt$p, attempt$item] = attempt;
	}

function take_attempt(state: Muster::CounterState, attempt: Muster::Attempt)
	{
	if ( attempt$is_weak && state$tallies[attempt$key]$is_reported )
		return;

	if ( attempt$weight > 0 )
		take(state, attempt$key, attempt$dst, attempt$p, attempt$item, attempt$ts,
		    attempt$weight);

	local tally = state$tallies[attempt$key];

	if ( attempt$ts == tally$last )
		tally$src = attempt$src;
	else if ( attempt$ts < tally$first )
		tally$first = attempt$ts;

	if ( ! attempt$is_plain && tally$name != "" )
		take_details(tally, attempt);
	}

function take_successes(state: Muster::CounterState, tally: Muster::Tally,
    successes: Muster::Items)
	{
	# ZAM cannot add a table to a field.
	local all = tally$successes;

	if ( |all| < 4 * state$counter$max_successes )
		all += successes;

	if ( tally$is_reported && state$counter?$after_alarm )
		look_at(tally, horizon + state$counter$delay);
	}

function take_counts(tally: Muster::Tally, counts: Muster::Counts)
	{
	if ( tally?$counts )
		{
		local hosts = tally$counts$hosts;
		local ports = tally$counts$ports;

		hosts += counts$hosts;
		ports += counts$ports;
		tally$counts$n += counts$n;
		tally$counts$is_sampled = tally$counts$is_sampled || counts$is_sampled;
		}
	else
		tally$counts = counts;

	tally$last = Muster::Runtime::later(tally$last, counts$last);
	look_for_report(tally);
	}

# The copy takes the place of what has arrived before it, and takes that in.
function take_copy(state: Muster::CounterState, saved: Muster::Tally)
	{
	if ( saved$key !in state$tallies )
		{
		saved$gap = saved$due > 0 ? 0.0 : saved$gap;
		saved$due = saved$size = 0;
		Muster::Runtime::add_entry(state$cap, state$tallies[saved$key] = saved);
		}

	local tally = state$tallies[saved$key];

	tally$copied = saved$last + 1usec;

	if ( ! tally$is_reported && ! same_object(tally, saved) )
		{
		local failures = tally$failures;
		local attempts = tally$attempts;

		failures += saved$failures;
		attempts += saved$attempts;
		take_successes(state, tally, saved$successes);
		tally$n = tally$first > saved$last ? tally$n + saved$n : max_count(max_count(
		    tally$n, saved$n), |failures|);
		tally$first = saved$first < tally$first ? saved$first : tally$first;
		tally$gap = 0;
		tally$plain_until = Muster::Runtime::time_zero;
		tally$is_marked = saved$is_marked;
		tally$watch = saved$watch;
		tally$is_reported = saved$is_reported && tally$last - saved$last <=
		    Muster::incident_idle_timeout;

		if ( saved?$alarm )
			tally$alarm = saved$alarm;
		}

	if ( tally$is_reported )
		tell_senders(tally);
	else if ( tally$gap <= rounding )
		look_if_enough(state, tally);
	}

# What is sent again may be in a copy that has come first.
function is_news(state: Muster::CounterState, key: addr, dst: addr, p: port,
    item: string, ts: time): bool
	{
	return key !in state$tallies
	    || ! ( state$tallies[key]$is_reported || ( state$tallies[key]?$copied && ts <= state$tallies[key]$copied && [dst, p, item, 0] in state$tallies[key]$failures ) );
	}

hook reached_proxy(batch: Batch)
	{
	if ( batch$name !in counters )
		return;

	local state = counters[batch$name];

	for ( _, probe in batch$probes )
		if ( ! batch$is_resent
		    || is_news(state, probe$src, probe$dst, probe$p, "", probe$ts) )
			take(state, probe$src, probe$dst, probe$p, "", probe$ts, 1.0);

	for ( _, attempt in batch$failures )
		if ( ! batch$is_resent
		    || attempt$weight == 0
		    || is_news(state, attempt$key, attempt$dst, attempt$p, attempt$item, attempt$ts) )
			take_attempt(state, attempt);

	for ( key, successes in batch$successes )
		if ( key in state$tallies
		    && ! ( batch$is_resent && state$tallies[key]$is_reported ) )
			take_successes(state, state$tallies[key], successes);

	for ( key, counts in batch$counts )
		if ( key in state$tallies )
			take_counts(state$tallies[key], counts);

	for ( _, each in batch$copies )
		{
		local parsed = from_json(each$json, Muster::Tally);

		if ( parsed$valid )
			take_copy(state, parsed$v as Muster::Tally);
		}
	}
