##! On proxies: a day's memory of remote sources that stay under the thresholds.
##! The manager keeps a copy for the next run.

@load ./updates

module Muster::Scans;

const max_history_probes = 100;
const history_success_bits = 61;

global histories: table[addr] of History;
global history_probes = 0;
global histories_expired = Muster::Runtime::time_zero;

function max_histories(): count
	{
	return min_count(Muster::max_suspects, Muster::max_glimpsed_sources);
	}

# A site that has lowered scan_idle_timeout from its default wants sources forgotten.
function history_timeout(): interval
	{
	return Muster::scan_idle_timeout < 15min ? Muster::scan_idle_timeout :
	    max_interval(Muster::scan_idle_timeout, Muster::slow_scan_timeout);
	}

function drop_history(key: addr)
	{
	history_probes -= |histories[key]$probes|;
	delete histories[key];
	}

function erase_history(key: addr)
	{
	if ( key !in histories )
		return;

	next_update()$histories += History($key=key, $last=histories[key]$last);
	drop_history(key);
	}

# Forged sources do not come back hour after hour, so they go first.
function evict_histories()
	{
	local keys: vector of addr = vector();
	local weights: vector of count = vector();

	for ( key, history in histories )
		{
		keys += key;
		weights += history$visits;
		}

	for ( _, index in Muster::Runtime::evict("slow_sources", weights, 4) )
		erase_history(keys[index]);
	}

function hold_history(history: History)
	{
	if ( history$key in histories )
		drop_history(history$key);

	if ( |histories| >= max_histories()
	    || history_probes + |history$probes| > Muster::max_suspect_targets )
		evict_histories();

	histories[history$key] = history;
	history_probes += |history$probes|;
	}

function save_history(history: History)
	{
	hold_history(history);
	next_update()$histories += history;
	}

function by_target(probes: vector of Probe): Failures
	{
	local failed: Failures = table();

	for ( _, probe in probes )
		failed[probe$dst, probe$p] = probe;

	return failed;
	}

# A copy of the source's history as it stood at *ts*, or a new one.
function history_at(key: addr, ts: time): History
	{
	return key in histories && ts - histories[key]$last <= history_timeout() ?
	    copy(histories[key]) : History($key=key, $last=ts);
	}

# A repeated target does not keep a source in memory.
function extend_history(history: History, failed: Failures)
	{
	local known = by_target(history$probes);
	local before = history$last;

	for ( [dst, p], probe in failed )
		if ( [dst, p] !in known && |history$probes| < max_history_probes )
			{
			history$probes += probe;
			history$last = Muster::Runtime::later(history$last, probe$ts);
			}

	if ( history$last - before > Muster::scan_idle_timeout )
		++history$visits;
	}

# Workers forget a success long before its source's failures leave the history.
function add_successes(history: History, reached: Targets, at_least: count)
	{
	if ( at_least < history_success_bits )
		for ( [dst, p] in reached )
			history$reached_bits = history$reached_bits | ( 1 << ( fnv1a32(cat(dst, p)) %
			    history_success_bits ) );

	history$successes = max_count(max_count(history$successes, at_least),
	    Muster::Runtime::bits_set(history$reached_bits));
	}

hook update_restored(update: Update)
	{
	for ( _, history in update$histories )
		{
		if ( history$key in histories )
			{
			local held = histories[history$key];

			extend_history(history, by_target(held$probes));
			history$reached_bits = history$reached_bits | held$reached_bits;
			history$successes = max_count(history$successes, held$successes);

			if ( held?$reported )
				history = held;
			}

		hold_history(history);
		}
	}

# The manager's copies expire by themselves.
hook Muster::Runtime::expire()
	{
	local now = Muster::Runtime::now();

	if ( now - histories_expired < 10min )
		return;

	local idle: vector of addr = vector();
	local cutoff = histories_expired - history_timeout();

	# It goes by the time of its last run, so that a review under way finds its source.
	histories_expired = now;

	for ( key, history in histories )
		if ( history$last < cutoff )
			idle += key;

	for ( _, key in idle )
		drop_history(key);
	}
