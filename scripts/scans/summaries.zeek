##! On workers: counts the probes of known scanners, and sends the manager a
##! summary now and then instead of an event per probe.

@load ./evidence
@load ./successes

module Muster;

# A summary goes after this long, or earlier when it has this many probes.
const summary_interval = 30sec;
const probes_per_summary = 2000;

const full_summary = Summary($src=0.0.0.0, $first=double_to_time(0),
    $last=double_to_time(0), $probes=probes_per_summary);

# So that one look-up tells whether a source has a summary with room. A default
# that is no function would be copied each time.
function summary_of_others(key: addr): Summary
	{
	return full_summary;
	}

# The summary in the making for each known scanner. One without a note belongs
# to a source that has filled its evidence while its verdict is still out.
global scanners: table[addr] of Summary &default=summary_of_others;
global scanners_swept = double_to_time(0);

# A verdict that has not come by then has been lost, and counting starts afresh.
const verdict_patience = 5min;

# What a summary may hold while it cannot be sent, and all of them together.
const max_unsent_hosts = 20000;
const max_unsent_targets = 500000;
global unsent_targets = 0;

function note_answer(summary: Summary, dst: addr, p: port)
	{
	if ( ! summary?$answered )
		summary$answered = set();

	if ( |summary$answered| < max_answered )
		add summary$answered[dst, p];
	}

function trim_summary(summary: Summary)
	{
	if ( |summary$hosts| <= max_unsent_hosts
	    && unsent_targets <= max_unsent_targets )
		return;

	evictions["summary_targets"] += |summary$hosts| + |summary$ports|;
	clear_table(summary$hosts);
	clear_table(summary$ports);
	}

function send_summary(key: addr)
	{
	local summary = scanners[key];

	if ( ! summary?$note || ( ! backlog_has_room() && ! zeek_is_terminating() ) )
		{
		unsent_targets += |summary$hosts| + |summary$ports|;
		trim_summary(summary);
		return;
		}

	scanners[key] = Summary($src=summary$src, $note=summary$note,
	    $first=summary$last, $last=summary$last);

	# A scanner that returns to its hosts finds them there, which is quicker than adding them.
	# A standalone Zeek is done with the summary at once, so it needs no copy.
	if ( summary$probes > 2 * |summary$hosts| )
		scanners[key]$hosts = clustered ? copy(summary$hosts) : summary$hosts;

	if ( ! open_batch?$summaries )
		open_batch$summaries = vector();

	open_batch$summaries += summary;
	batch_grew(1 + ( |summary$hosts| + |summary$ports| ) / 8);
	}

function evict_scanners()
	{
	local last_seconds: table[addr] of count;

	for ( key, summary in scanners )
		last_seconds[key] = double_to_count(time_to_double(summary$last));

	local leaving = lightest_quarter(last_seconds);

	for ( _, key in leaving )
		{
		if ( scanners[key]$probes > 0 )
			send_summary(key);

		delete scanners[key];
		}

	evictions["known_scanners"] += |leaving|;
	}

# Turns all that this worker holds on a source into its first summary.
function start_summary(key: addr, last: time)
	{
	if ( |scanners| >= max_known_scanners )
		evict_scanners();

	local summary = Summary($src=key, $first=last, $last=last);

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

hook evidence_full(key: addr, suspect: Suspect)
	{
	start_summary(key, suspect$last);
	}

function learn_scanner(wanted: Wanted)
	{
	local key = wanted$key;

	if ( key !in scanners )
		start_summary(key, wanted$last);

	local summary = scanners[key];
	local is_new = ! summary?$note;

	summary$note = wanted$note;
	summary$last = max_time(summary$last, wanted$last);
	forget_source(key);

	if ( is_new && key in successes && summary$probes > 0 )
		for ( [dst, p] in successes[key]$targets )
			note_answer(summary, dst, p);

	if ( is_new && summary$probes > 0 )
		send_summary(key);
	}

function pardon_source(key: addr)
	{
	if ( key in scanners && ! scanners[key]?$note )
		delete scanners[key];

	forget_source(key);
	spend_successes(key);
	}

function send_summaries()
	{
	local due: vector of addr = vector();
	local stale: vector of addr = vector();
	local now = packet_time();

	scanners_swept = now;
	unsent_targets = 0;

	for ( key, summary in scanners )
		{
		if ( ! summary?$note
		    && ( key !in suspects || now - suspects[key]$last > verdict_patience ) )
			stale += key;
		else if ( summary$probes > 0 || summary?$answered )
			due += key;
		else if ( now - summary$last > incident_idle_timeout )
			stale += key;
		else
			clear_table(summary$hosts);
		}

	for ( _, key in due )
		send_summary(key);

	for ( _, key in stale )
		{
		delete scanners[key];
		forget_source(key);
		}
	}

hook sweep()
	{
	if ( |scanners| > 0 && packet_time() - scanners_swept >= summary_interval )
		send_summaries();
	}

event zeek_done() &priority=10
	{
	send_summaries();
	}
