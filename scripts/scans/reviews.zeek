##! On proxies: collects a remote source's new probes of local targets until it has
##! paused, or they weigh enough, and then has it decided on. Only the probes that
##! the workers' answers do not excuse go into its history.

@load ./early
@load ./histories
@load ./queries

module Muster::Scans;

type Review: record {
	targets: Failures &default=table();
	first: time;
	last: time;
	is_asked: bool &default=F;
};

const review_pause = 1min;

global reviews: table[addr] of Review;
global reviews_checked = Muster::Runtime::time_zero;

# More new sources than this in a minute are a flood. It is kept out of the histories,
# where its forged addresses would push out real ones, or be named as scanners.
const flood_sources = 5000;

global newcomers = 0;
global newcomers_since = Muster::Runtime::time_zero;
global flood_until = Muster::Runtime::time_zero;

# Lets the manager see which sources are decoys before any of them is reported.
function announce(targets: Failures)
	{
	if ( ! Muster::detect_distributed_scans )
		return;

	local probes: vector of Probe = vector();

	for ( _, probe in targets )
		probes += probe;

	next_update()$openings += probes[:25];
	}

# The flood's first sources were let in before it could be recognised.
function drop_newcomers(since: time)
	{
	local kept: table[addr] of Review;

	for ( key, review in reviews )
		if ( key in histories || review$first < since )
			kept[key] = review;

	Muster::Runtime::evictions["slow_sources"] += |reviews| - |kept|;
	reviews = kept;
	}

function count_newcomer(ts: time)
	{
	if ( ts - newcomers_since >= 1min )
		{
		newcomers = 0;
		newcomers_since = ts;
		}

	if ( ++newcomers == flood_sources + 1 )
		{
		flood_until = newcomers_since + 2min;
		drop_newcomers(ts - 1min);
		}
	}

# During a flood, a known source's probe counts only if it comes after a pause.
function may_follow(last: time, ts: time): bool
	{
	return ts >= flood_until || ts - last > Muster::scan_idle_timeout;
	}

function is_admitted(key: addr, ts: time): bool
	{
	if ( key in histories )
		return may_follow(histories[key]$last, ts);

	count_newcomer(ts);
	return ts >= flood_until && |reviews| < max_histories();
	}

function ask_for_review(key: addr, review: Review)
	{
	review$is_asked = T;
	ask_about(key, review$last + decision_delay);
	}

function await_review(key: addr, probe: Probe)
	{
	if ( probe$dst !in Site::local_nets
	    || probe$src in Site::local_nets
	    || ( probe$outcome != FAILED && probe$outcome != ANSWERED && probe$outcome != UNSEEN_REPLY ) )
		return;

	if ( key !in reviews || probe$ts - reviews[key]$last > history_timeout() )
		{
		if ( ! is_admitted(key, probe$ts) )
			{
			Muster::Runtime::evictions["slow_sources"] += 1;
			return;
			}

		reviews[key] = Review($first=probe$ts, $last=probe$ts);
		}
	else if ( ! may_follow(reviews[key]$last, probe$ts)
	    || |reviews[key]$targets| >= max_history_probes )
		return;

	local review = reviews[key];

	review$targets[probe$dst, probe$p] = probe;

	if ( probe$ts > review$last )
		review$last = probe$ts;

	if ( review$is_asked || |review$targets| < early_threshold )
		return;

	if ( |review$targets| == max_history_probes )
		ask_for_review(key, review);
	else if ( tests_early(probe$src)
	    && early_crossing(review$targets, 0) > Muster::Runtime::time_zero )
		{
		announce(review$targets);
		ask_for_review(key, review);
		}
	}

function ask_for_due_reviews()
	{
	reviews_checked = Muster::Runtime::now();

	for ( key, review in reviews )
		if ( ! review$is_asked
		    && ( reviews_checked - review$last >= review_pause || zeek_is_terminating() ) )
			ask_for_review(key, review);
	}

hook Muster::Runtime::tick() &priority=6
	{
	if ( |reviews| > 0 && Muster::Runtime::now() - reviews_checked >= 10sec )
		ask_for_due_reviews();
	}

hook Muster::Runtime::stop_detectors()
	{
	ask_for_due_reviews();
	}
