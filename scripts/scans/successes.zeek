##! On workers: the targets that each source did reach, kept for a proxy's query.

@load ./failures

module Muster::Scans;

type Reached: record {
	targets: Targets &default=set();
	last: time;
};

global reached_by: table[addr] of Reached;
global successful_targets = 0;
global successes_expired = Muster::Runtime::time_zero;
global keep_successes_until = Muster::Runtime::time_zero;

# Queries that are not due yet, by id.
global held_queries: table[string] of Query;
const max_held_queries = 2000;

# Runs before a source's successes are put in the answer to a proxy.
global answering_for: hook(key: addr, answer: Answer);

function forget_successes(key: addr)
	{
	successful_targets -= |reached_by[key]$targets|;
	delete reached_by[key];
	}

function evict_successes()
	{
	local keys: vector of addr = vector();
	local weights: vector of count = vector();

	for ( key, reached in reached_by )
		{
		keys += key;
		weights += |reached$targets|;
		}

	for ( _, index in Muster::Runtime::evict("successful_sources", weights, 4) )
		forget_successes(keys[index]);
	}

# True if the target is new.
function remember_success(key: addr, dst: addr, p: port): bool
	{
	if ( key !in reached_by )
		{
		if ( |reached_by| >= Muster::max_successful_sources )
			evict_successes();

		reached_by[key] = Reached($last=network_time());
		}

	local reached = reached_by[key];

	reached$last = network_time();

	if ( [dst, p] in reached$targets
	    || |reached$targets| >= max_targets_per_source * Muster::successes_per_failure )
		return F;

	add reached$targets[dst, p];

	if ( ++successful_targets > Muster::max_successful_targets )
		evict_successes();

	return T;
	}

function has_reached(src: addr, dst: addr, p: port): bool
	{
	local key = Muster::Runtime::source_key(src);

	return key in reached_by && [dst, p] in reached_by[key]$targets;
	}

function retract_success(src: addr, dst: addr, p: port)
	{
	if ( ! has_reached(src, dst, p) )
		return;

	delete reached_by[Muster::Runtime::source_key(src)]$targets[dst, p];
	--successful_targets;
	}

# Successes that have offset a full set of failures must not do so for ever.
function decay_successes(key: addr)
	{
	if ( key !in reached_by )
		return;

	local reached = reached_by[key];
	local kept: Targets = set();

	for ( [dst, p] in reached$targets )
		if ( |kept| * 2 < |reached$targets| )
			add kept[dst, p];

	successful_targets -= |reached$targets| - |kept|;
	reached$targets = kept;
	}

function add_answer(answers: Answers, key: addr)
	{
	local answer = Answer();

	hook answering_for(key, answer);

	if ( key in suspects )
		answer$stray_answers = suspects[key]$stray_answers;

	if ( key in reached_by )
		answer$reached = reached_by[key]$targets;

	if ( key in suspects || key in reached_by )
		answers[key] = answer;
	}

function answer_query(query: Query)
	{
	local answers: Answers = table();

	for ( key in query$sources )
		add_answer(answers, key);

	delete held_queries[query$id];
	hook send_answers(query, answers);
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

	if ( |reached_by| == 0
	    || now < keep_successes_until
	    || now - successes_expired < Muster::Runtime::expiry_interval(|reached_by|) )
		return;

	local idle: vector of addr = vector();

	successes_expired = now;

	# Successes count for as long as the failures that they offset, which come later.
	for ( key, reached in reached_by )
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
