##! On workers: counts the probes of known scanners, and sends the manager a
##! summary now and then instead of an event per probe.

@load ./successes

module Muster::Scans;

# A summary goes after this long, or earlier when it has this many probes.
const summary_interval = 30sec;
const probes_per_summary = 2000;

const max_answered = 100;

# The summary in the making for each known scanner, and for each source that has
# filled its failed targets before its proxy's decision.
global scanners: table[addr] of Muster::Activity;
global unconfirmed: set[addr];
global summaries_sent = Muster::Runtime::time_zero;

# A decision that has not come by then has been lost, and counting starts afresh.
const decision_patience = 5min;

# What a summary may hold while it cannot be sent, and all of them together.
const max_unsent_hosts = 20000;
const max_unsent_targets = 500000;
global unsent_targets = 0;

function empty_summary(src: addr, note: Notice::Type, last: time)
    : Muster::Activity
	{
	return Muster::Activity($note=note, $src=src, $first=last, $last=last,
	    $hosts=set(), $ports=set());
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
	local summary = scanners[key];
	local targets = |summary$hosts| + |summary$ports|;

	if ( key !in unconfirmed
	    && ( Muster::backlog_has_room() || zeek_is_terminating() ) )
		{
		scanners[key] = empty_summary(summary$src, summary$note, summary$last);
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

function forget_scanner(key: addr)
	{
	delete scanners[key];
	delete unconfirmed[key];
	forget_source(key);
	}

function evict_scanners()
	{
	local keys: vector of addr = vector();
	local last_seconds: vector of count = vector();

	for ( key, summary in scanners )
		{
		keys += key;
		last_seconds += double_to_count(|summary$last|);
		}

	for ( _, index in Muster::Runtime::evict("known_scanners", last_seconds, 4) )
		{
		if ( scanners[keys[index]]$probes > 0 )
			send_summary(keys[index]);

		forget_scanner(keys[index]);
		}
	}

# Turns all that this worker holds on a source into its first summary.
function start_summary(key: addr, last: time)
	{
	if ( |scanners| >= Muster::max_known_scanners )
		evict_scanners();

	local summary = empty_summary(key, Muster::Mixed_Scan, last);

	for ( _, probe in probes_of(key) )
		{
		summary$src = probe$src;
		summary$probes += probe$tries;
		add summary$hosts[probe$dst];
		add summary$ports[probe$p];

		if ( probe$ts < summary$first )
			summary$first = probe$ts;

		if ( probe$ts > summary$last )
			summary$last = probe$ts;

		if ( probe$answered )
			note_answer(summary, probe$dst, probe$p);
		}

	scanners[key] = summary;
	}

hook suspect_full(key: addr, suspect: Suspect)
	{
	start_summary(key, suspect$last);
	add unconfirmed[key];
	}

function learn_scanner(scanner: Scanner)
	{
	local key = Muster::Runtime::source_key(scanner$src);
	local is_new = key !in scanners || key in unconfirmed;

	if ( key !in scanners )
		start_summary(key, scanner$last);

	local summary = scanners[key];

	summary$note = scanner$note;
	summary$last = Muster::Runtime::later(summary$last, scanner$last);
	delete unconfirmed[key];
	forget_source(key);

	if ( ! is_new || summary$probes == 0 )
		return;

	if ( key in successes )
		for ( [dst, p] in successes[key]$targets )
			note_answer(summary, dst, p);

	send_summary(key);
	}

function reset_source(key: addr)
	{
	if ( key !in scanners || key in unconfirmed )
		forget_scanner(key);

	decay_successes(key);
	}

function send_summaries()
	{
	local due: vector of addr = vector();
	local stale: vector of addr = vector();
	local now = Muster::Runtime::now();

	summaries_sent = now;
	unsent_targets = 0;

	for ( key, summary in scanners )
		if ( key in unconfirmed
		    && ( key !in suspects || now - suspects[key]$last > decision_patience ) )
			stale += key;
		else if ( summary$probes > 0 || summary?$answered )
			due += key;
		else if ( now - summary$last > Muster::incident_idle_timeout )
			stale += key;

	for ( _, key in due )
		send_summary(key);

	for ( _, key in stale )
		forget_scanner(key);
	}

hook Muster::Runtime::expire()
	{
	if ( |scanners| > 0
	    && Muster::Runtime::now() - summaries_sent >= summary_interval )
		send_summaries();
	}

hook Muster::Runtime::stop_detectors() &priority=-5
	{
	send_summaries();
	}
