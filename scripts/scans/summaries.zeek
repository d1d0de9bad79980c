##! On workers: counts the probes of known scanners, and sends the manager a
##! summary now and then instead of an event per probe.
##!
##! A source that reaches its limit on one worker is very likely to be reported, so
##! it is counted in the same cheap way while its proxy decides.

@load ./successes

module Muster::Scans;

type Tally: record {
	summary: Muster::Activity;
	# Its doubtful probes count only if it scans with those.
	counts_doubtful: bool;
	# Set until the manager confirms the scan: failures that the proxy has not got.
	deferred: vector of conn_id &optional;
};

# A summary goes after this long, or earlier when it has this many probes.
const summary_interval = 30sec;
const probes_per_summary = 2000;

const max_answered = 100;

global tallies: table[addr] of Tally;
global summaries_sent = Muster::Runtime::time_zero;

# When each source's deferred failures began. If it is not confirmed soon after the
# decision is due, the proxy needs them after all.
global deferred_since: table[addr] of time;
const max_deferral = decision_delay + 2sec;

# A decision that has not come by then has been lost, and counting starts afresh.
const decision_patience = 5min;

# What a summary may hold while it cannot be sent, and all of them together.
const max_unsent_hosts = 20000;
const max_unsent_targets = 500000;
global unsent_targets = 0;

function is_confirmed(key: addr): bool
	{
	return key in tallies && ! tallies[key]?$deferred;
	}

function pass_on(key: addr, id: conn_id, ts: time, outcome: Outcome)
	{
	local probe = Probe($ts=ts, $src=id$orig_h, $dst=id$resp_h, $p=id$resp_p,
	    $outcome=outcome, $from=id$orig_p, $ctx=id$ctx);

	if ( remember(key, probe) )
		hook send_probe(key, probe);
	}

function pass_on_deferred(key: addr)
	{
	if ( key !in deferred_since )
		return;

	local tally = tallies[key];
	local ids = tally$deferred;

	delete deferred_since[key];
	tally$deferred = vector();

	for ( _, id in ids )
		pass_on(key, id, tally$summary$last, FAILED);
	}

function note_answer(summary: Muster::Activity, dst: addr, p: port)
	{
	if ( ! summary?$answered )
		summary$answered = set();

	if ( |summary$answered| < max_answered )
		add summary$answered[dst, p];
	}

function send_summary(key: addr)
	{
	local tally = tallies[key];
	local summary = tally$summary;
	local targets = |summary$hosts| + |summary$ports|;

	if ( ! tally?$deferred
	    && ( Muster::backlog_has_room() || zeek_is_terminating() ) )
		{
		tally$summary = empty_activity(summary$note, summary$src, summary$last);
		Muster::observe(summary);
		return;
		}

	unsent_targets += targets;

	if ( |summary$hosts| > max_unsent_hosts
	    || unsent_targets > max_unsent_targets )
		{
		Muster::Runtime::evictions["summary_targets"] += targets;
		clear_table(summary$hosts);
		clear_table(summary$ports);
		}
	}

function end_tally(key: addr)
	{
	pass_on_deferred(key);
	delete tallies[key];
	}

function evict_tallies()
	{
	local keys: vector of addr = vector();
	local last_seconds: vector of count = vector();

	for ( key, tally in tallies )
		{
		keys += key;
		last_seconds += double_to_count(|tally$summary$last|);
		}

	for ( _, index in Muster::Runtime::evict("known_scanners", last_seconds, 4) )
		{
		if ( tallies[keys[index]]$summary$probes > 0 )
			send_summary(keys[index]);

		end_tally(keys[index]);
		}
	}

# Turns all that this worker holds on a source into its first summary.
function start_tally(key: addr, last: time)
	{
	if ( |tallies| >= Muster::max_known_scanners )
		evict_tallies();

	local summary = empty_activity(Muster::Mixed_Scan, key, last);
	local probes = probes_of(key);
	local doubts = 0;

	for ( _, probe in probes )
		if ( probe$outcome in doubtful )
			++doubts;

	local counts_doubtful = doubts * 2 > |probes|;

	for ( _, probe in probes )
		{
		if ( ! counts_doubtful && probe$outcome in doubtful )
			next;

		add_probe(summary, probe);
		summary$src = probe$src;
		summary$probes += probe$tries;

		if ( probe$outcome == ANSWERED )
			note_answer(summary, probe$dst, probe$p);
		}

	tallies[key] = Tally($summary=summary, $counts_doubtful=counts_doubtful,
	    $deferred=vector());
	}

hook limit_reached(key: addr, suspect: Suspect)
	{
	# A likely scanner is no reason to stop counting a known one.
	if ( key !in tallies && |tallies| < Muster::max_known_scanners )
		start_tally(key, suspect$last);
	}

hook answering_for(key: addr, answer: Answer)
	{
	if ( key in tallies && tallies[key]?$deferred )
		answer$summaries += tallies[key]$summary;
	}

function learn_scanner(scanner: Scanner)
	{
	local key = Muster::Runtime::source_key(scanner$src);
	local is_new = ! is_confirmed(key);

	if ( key !in tallies )
		start_tally(key, scanner$last);

	local summary = tallies[key]$summary;

	summary$note = scanner$note;
	summary$last = Muster::Runtime::later(summary$last, scanner$last);
	delete tallies[key]$deferred;
	delete deferred_since[key];
	forget_source(key);

	if ( ! is_new || summary$probes == 0 )
		return;

	if ( key in reached_by )
		for ( [dst, p] in reached_by[key]$targets )
			note_answer(summary, dst, p);

	send_summary(key);
	}

function reset_source(key: addr)
	{
	if ( ! is_confirmed(key) )
		{
		forget_source(key);
		end_tally(key);
		}

	decay_successes(key);
	}

function awaits_lost_decision(key: addr, now: time): bool
	{
	return |suspects[key]$targets| >= max_targets_per_source
	    && now - suspects[key]$last > decision_patience;
	}

function send_summaries()
	{
	local due: vector of addr = vector();
	local stale: vector of addr = vector();
	local now = Muster::Runtime::now();

	summaries_sent = now;
	unsent_targets = 0;

	for ( key, tally in tallies )
		{
		if ( tally?$deferred && key in suspects && awaits_lost_decision(key, now) )
			forget_source(key);

		if ( tally?$deferred && key !in suspects )
			stale += key;
		else if ( tally$summary$probes > 0 || tally$summary?$answered )
			due += key;
		else if ( now - tally$summary$last > Muster::incident_idle_timeout )
			stale += key;
		}

	for ( _, key in due )
		send_summary(key);

	for ( _, key in stale )
		end_tally(key);
	}

function end_deferrals()
	{
	local overdue: vector of addr = vector();

	for ( key, since in deferred_since )
		if ( network_time() - since > max_deferral || zeek_is_terminating() )
			overdue += key;

	for ( _, key in overdue )
		pass_on_deferred(key);
	}

hook Muster::Runtime::expire()
	{
	if ( |tallies| == 0 )
		return;

	end_deferrals();

	if ( Muster::Runtime::now() - summaries_sent >= summary_interval )
		send_summaries();
	}

hook Muster::Runtime::stop_detectors() &priority=2
	{
	end_deferrals();
	}

hook Muster::Runtime::stop_detectors() &priority=-5
	{
	send_summaries();
	}
