##! On workers: the targets that each source did reach, kept for a proxy's inquiry.

@load ./evidence

module Muster;

type Reached: record {
	targets: Targets &default=set();
	last: time;
};

global successes: table[addr] of Reached;
global successful_targets = 0;
global successes_swept = double_to_time(0);
global keep_successes_until = double_to_time(0);

# Most connections repeat a success that was recorded a moment ago.
global fresh_successes: set[addr, addr, port];
global fresh_since = double_to_time(0);
const max_fresh_successes = 20000;
const freshness = 1min;

# Inquiries that are not due yet, by id.
global inquiries_held: table[string] of Inquiry;
const max_inquiries_held = 2000;

# Runs before a source's successes are told to a proxy.
global answering_for: hook(key: addr);

function forget_successes(keys: vector of addr)
	{
	for ( _, key in keys )
		{
		successful_targets -= |successes[key]$targets|;
		delete successes[key];
		}
	}

function evict_successes()
	{
	local weights: table[addr] of count;

	for ( key, reached in successes )
		weights[key] = |reached$targets|;

	local leaving = lightest_quarter(weights);

	evictions["successful_sources"] += |leaving|;
	forget_successes(leaving);
	}

function remember_success(key: addr, dst: addr, p: port)
	{
	if ( key !in successes )
		{
		if ( |successes| >= max_successful_sources )
			evict_successes();

		successes[key] = Reached($last=network_time());
		}

	local reached = successes[key];

	reached$last = network_time();

	if ( [dst, p] in reached$targets
	    || |reached$targets| >= max_targets_per_source * successes_per_failure )
		return;

	add reached$targets[dst, p];

	if ( ++successful_targets > max_successful_targets )
		evict_successes();
	}

# Successes that have excused a full set of failures must not excuse for ever.
function spend_successes(key: addr)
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

function answer_inquiry(inquiry: Inquiry)
	{
	local answer: table[addr] of Targets = table();

	for ( key in inquiry$sources )
		{
		hook answering_for(key);

		if ( key in successes )
			answer[key] = successes[key]$targets;
		}

	delete inquiries_held[inquiry$id];
	send_answer(inquiry, answer);
	}

function answer_inquiries(due_by: time)
	{
	local due: vector of Inquiry = vector();

	for ( _, inquiry in inquiries_held )
		if ( inquiry$due <= due_by || trace_done )
			due += inquiry;

	for ( _, inquiry in due )
		answer_inquiry(inquiry);
	}

function hold_inquiry(inquiry: Inquiry)
	{
	if ( trace_done
	    || zeek_is_terminating()
	    || |inquiries_held| >= max_inquiries_held )
		answer_inquiry(inquiry);
	else
		inquiries_held[inquiry$id] = inquiry;
	}

hook tick()
	{
	if ( |inquiries_held| > 0 && ! zeek_is_terminating() )
		answer_inquiries(network_time());
	}

hook sweep()
	{
	local now = packet_time();

	if ( network_time() - fresh_since > freshness )
		{
		fresh_since = network_time();
		clear_table(fresh_successes);
		}

	if ( |successes| == 0
	    || now < keep_successes_until
	    || now - successes_swept < sweep_interval(|successes|) )
		return;

	local idle: vector of addr = vector();

	successes_swept = now;

	# Successes count for as long as the failures that they offset.
	for ( key, reached in successes )
		if ( now - reached$last > scan_idle_timeout + freshness && key !in suspects )
			idle += key;

	forget_successes(idle);
	}

event zeek_done() &priority=25
	{
	answer_inquiries(network_time() + 1day);
	}
