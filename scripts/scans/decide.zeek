##! On proxies: decides on a source that has failed at something new.

@load ../campaigns/main
@load ./early
@load ./excuses

module Muster::Scans;

redef record Muster::Tally += {
	# A busy client takes long to look through.
	rests_until: time &optional;
};

# Zeek gives up on a SYN after 5 s. A decision waits a little longer, for slow
# servers and for the SYN that a client repeats after 7 s.
const decision_delay = 8sec;
const monitoring_patience = 2min;
const rest_per_success = 5msec;

# No threshold is lower, and fewer attempts do not tell a source from a forged one.
const min_attempts = 3;

# A source that goes on will be reported by itself.
const participant_pause = 1min;

function failures_of(probes: Probes): Muster::Failures
	{
	local failures: Muster::Failures;

	for ( _, probe in probes )
		failures[probe$dst, probe$p, ""] = probe$failure;

	return failures;
	}

# Forgets the other failures, so that no incident counts them.
function keep_only(tally: Muster::Tally, probes: Probes)
	{
	if ( |probes| == |tally$failures| )
		return;

	local kept = failures_of(probes);

	for ( [dst, p, item], failure in tally$failures )
		if ( [dst, p, item] in kept )
			next;
		else if ( failure$weight == 0 )
			tally$unsure -= min_count(tally$unsure, 1);
		else
			tally$failed -= min_count(tally$failed, 1);

	tally$failures = kept;
	}

# For a full table. Successes that have offset it must not do so for ever.
function start_afresh(tally: Muster::Tally, counted: Probes)
	{
	local is_offset = |counted| > max_targets / 2;

	keep_only(tally, is_offset ? Probes() : counted);

	if ( ! is_offset )
		return;

	local half: Muster::Successes;

	for ( [dst, p, item], ts in tally$successes )
		if ( |half| * 2 < |tally$successes| )
			half[dst, p, item] = ts;

	tally$successes = half;
	}

function at_local_targets(probes: Probes): Probes
	{
	local inbound = Probes();

	for ( _, probe in probes )
		if ( probe$dst in Site::local_nets )
			inbound += probe;

	return inbound;
	}

# A slow scanner's incident closes between its probes, and it would soon be found again.
function was_found_lately(tally: Muster::Tally): bool
	{
	return tally?$alarm
	    && tally$alarm$rule == /early|slow-.*/
	    && tally$last - tally$alarm$ts < Muster::incident_renotice_interval;
	}

function takes_part(tally: Muster::Tally, probes: Probes): bool
	{
	local ports: set[port];
	local surprising = 0;

	for ( _, probe in probes )
		{
		add ports[probe$p];

		if ( ! is_expected(probe) )
			++surprising;
		}

	# A client's successes are on other ports than its mistakes.
	return surprising > |tally$successes|
	    && ports_in_use(tally) <= ports
	    && tally$src !in own_thresholds;
	}

# The tally's memo is the number of probes that the manager has been shown.
function show_participant(tally: Muster::Tally, probes: Probes,
    decision: Muster::Decision, now: time)
	{
	# In IPv6, an address for each probe costs nothing.
	if ( ! Muster::detect_distributed_scans
	    || |probes| <= tally$memo
	    || ( |probes| + |tally$successes| < min_attempts && is_v4_addr(tally$src) )
	    || ! takes_part(tally, probes) )
		return;

	if ( now < tally$last + participant_pause )
		{
		decision$again = tally$last + participant_pause;
		return;
		}

	decision$sighting = Muster::Sighting($kind="participant", $src=tally$src,
	    $failures=failures_of(probes), $n=|probes| - tally$memo);
	tally$memo = |probes|;
	}

function conclude(tally: Muster::Tally, finding: Finding,
    decision: Muster::Decision, now: time)
	{
	local due = finding$ts + ( may_be_monitoring(tally$src, finding$probes) ?
	    monitoring_patience : decision_delay );

	if ( now < due )
		{
		decision$again = due;
		return;
		}

	keep_only(tally, finding$probes);
	decision$alarm = Muster::Alarm($ts=finding$ts, $note=Muster::Mixed_Scan,
	    $src=tally$src, $rule=finding$rule);
	}

function examine(tally: Muster::Tally, memory: interval,
    decision: Muster::Decision, now: time)
	{
	local remembered = since_pause(probes_of(tally), memory);
	local visit = since_pause(remembered, Muster::scan_idle_timeout);
	local counted = unexcused(tally, visit);
	local finding = cross_in_one_visit(tally, counted);

	if ( |remembered| < |tally$failures| )
		{
		keep_only(tally, remembered);
		tally$memo = 0;
		}

	if ( tally$src !in Site::local_nets
	    && ! tally$amid_flood
	    && ! was_found_lately(tally) )
		{
		local is_one_visit = |visit| == |remembered|;
		local inbound = at_local_targets(is_one_visit ? counted : unexcused(tally,
		    remembered));
		local early = cross_early(tally, inbound);

		# A fast scan passes a threshold too while the early test's decision waits.
		if ( finding$rule == "" )
			finding = early$rule != "" || is_one_visit ? early : cross_thresholds(tally,
			    inbound, T);
		else if ( early$rule != "" && early$ts < finding$ts )
			finding$ts = early$ts;

		if ( finding$rule == "" )
			show_participant(tally, inbound, decision, now);
		}

	if ( finding$rule != "" )
		conclude(tally, finding, decision, now);
	else if ( |tally$failures| >= max_targets )
		start_afresh(tally, counted);
	else if ( |tally$successes| > 0 )
		tally$rests_until = now + |tally$successes| * rest_per_success;
	}

function decide(tally: Muster::Tally, now: time): Muster::Decision
	{
	local failures = |tally$failures|;
	local successes = tally$succeeded > 0 ? |tally$successes| : 0;
	# Desktops fail at hundreds of targets in a day.
	local src = tally$src;
	local is_local = src in Site::local_nets;
	local memory = is_local ? Muster::scan_idle_timeout : max_interval(
	    Muster::scan_idle_timeout, Muster::slow_scan_timeout);
	local decision = Muster::Decision($keep=memory + 1min, $save=! is_local);

	if ( failures == 0
	    || ( failures + successes < min_attempts && is_v4_addr(tally$src) )
	    || ( failures * Muster::successes_per_failure <= successes && failures < max_targets ) )
		return decision;

	if ( tally?$rests_until && now < tally$rests_until )
		decision$again = tally$rests_until;
	else
		examine(tally, memory, decision, now);

	return decision;
	}
