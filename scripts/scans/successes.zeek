##! On workers: the targets that each source did reach, kept for a proxy's query.

@load ./failures

module Muster::Scans;

type Reached: record {
	targets: Targets &default=set();
	last: time;
};

global successes: table[addr] of Reached;
global successful_targets = 0;
global successes_expired = Muster::Runtime::time_zero;
global keep_successes_until = Muster::Runtime::time_zero;

# Queries that are not due yet, by id.
global held_queries: table[string] of Query;
const max_held_queries = 2000;

# Runs before a source's successes are told to a proxy.
global answering_for: hook(key: addr);

function forget_successes(key: addr)
	{
	successful_targets -= |successes[key]$targets|;
	delete successes[key];
	}

function evict_successes()
	{
	local keys: vector of addr = vector();
	local weights: vector of count = vector();

	for ( key, reached in successes )
		{
		keys += key;
		weights += |reached$targets|;
		}

	for ( _, index in Muster::Runtime::evict("successful_sources", weights, 4) )
		forget_successes(keys[index]);
	}

function remember_success(key: addr, dst: addr, p: port)
	{
	if ( key !in successes )
		{
		if ( |successes| >= Muster::max_successful_sources )
			evict_successes();

		successes[key] = Reached($last=network_time());
		}

	local reached = successes[key];

	reached$last = network_time();

	if ( [dst, p] in reached$targets
	    || |reached$targets| >= max_targets_per_source * Muster::successes_per_failure )
		return;

	add reached$targets[dst, p];

	if ( ++successful_targets > Muster::max_successful_targets )
		evict_successes();
	}

# Successes that have offset a full set of failures must not do so for ever.
function decay_successes(key: addr)
	{
	if ( key !in successes )
		return;

	local reached = successes[key];
	local kept: Targets = set();

	for ( [dst, p] in reached$targets )
		if ( |kept| * 2 < |reached$targets| )
			add kept[dst, p];

	successful_targets -= |reached$targets| - |kept|;
	reached$targets = kept;
	}

function answer_query(query: Query)
	{
	local answer: Successes = table();

	for ( key in query$sources )
		{
		hook answering_for(key);

		if ( key in successes )
			answer[key] = successes[key]$targets;
		}

	delete held_queries[query$id];
	hook send_answer(query, answer);
	}

function answer_due_queries()
	{
	local due: vector of Query = vector();

	for ( _, query in held_queries )
		if ( query$due <= network_time() || zeek_is_terminating() )
			due += query;

	for ( _, query in due )
		answer_query(query);
	}

function hold_query(query: Query)
	{
	if ( zeek_is_terminating() || |held_queries| >= max_held_queries )
		answer_query(query);
	else
		held_queries[query$id] = query;
	}

hook Muster::Runtime::tick()
	{
	if ( |held_queries| > 0 && ! zeek_is_terminating() )
		answer_due_queries();
	}

hook Muster::Runtime::expire()
	{
	local now = Muster::Runtime::now();

	if ( |successes| == 0
	    || now < keep_successes_until
	    || now - successes_expired < Muster::Runtime::expiry_interval(|successes|) )
		return;

	local idle: vector of addr = vector();

	successes_expired = now;

	# Successes count for as long as the failures that they offset, which come later.
	for ( key, reached in successes )
		if ( now - reached$last > Muster::scan_idle_timeout + 1min
		    && key !in suspects )
			idle += key;

	for ( _, key in idle )
		forget_successes(key);
	}

hook Muster::Runtime::stop_detectors() &priority=5
	{
	answer_due_queries();
	}
