##! On proxies: decides on a source once the workers have answered, and reports it
##! if its successes do not offset its failures.

@load ./excuses
@load ./failures
@load ./reviews

module Muster::Scans;

# Which rule a source has broken, and by which probes.
type Finding: record {
	rule: string &default="";
	failed: Failures &default=table();
	# When, unless it was with the last probe.
	ts: time &optional;
};

# When each source was reported. Its probes that are still under way are ignored.
global reported: table[addr] of time &create_expire=1min;
const reported_margin = 1min;

const monitoring_patience = 2min;

# Attempts by which a source can be told to be part of a distributed scan.
const min_participant_attempts = 3;

# Takes every target for a failure. The decision looks closer.
hook check_due(key: addr, suspect: Suspect)
	{
	local standing = standing_of(source_among(key, suspect$targets),
	    suspect$targets);

	if ( standing$crossed == "" )
		{
		suspect$next_check = |suspect$targets| + standing$missing;
		return;
		}

	if ( ! suspect$was_announced )
		announce(suspect$targets);

	suspect$was_announced = T;
	suspect$next_check = never;
	suspect$due = suspect$last + decision_delay;
	ask_about(key, suspect$due);
	}

hook suspect_forgotten(key: addr)
	{
	if ( key !in reviews )
		delete to_query[key];
	}

function scan_shape(hosts: count, ports: count): Notice::Type
	{
	const few = 5;

	if ( hosts > few && ports > few )
		return Muster::Mixed_Scan;

	return ports <= hosts ? Muster::Address_Scan : Muster::Port_Scan;
	}

# *summaries* add the probes that the workers have only counted.
function activity_of(key: addr, failed: Failures, summaries: vector of
    Muster::Activity): Muster::Activity
	{
	local activity = empty_activity(Muster::Mixed_Scan, key,
	    Muster::Runtime::time_zero);
	local counted = 0;

	for ( _, probe in failed )
		{
		if ( |activity$hosts| == 0 )
			activity$first = probe$ts;

		add_probe(activity, probe);

		# The workers have forgotten these, and will count the others exactly.
		if ( |failure_at(key, probe$dst, probe$p)| == 0 )
			++activity$probes;
		}

	for ( _, summary in summaries )
		{
		activity$hosts += summary$hosts;
		activity$ports += summary$ports;
		activity$last = Muster::Runtime::later(activity$last, summary$last);
		counted += summary$probes;

		if ( summary$probes > 0 && summary$first < activity$first )
			activity$first = summary$first;
		}

	activity$note = scan_shape(|activity$hosts|, |activity$ports|);
	activity$min_probes = max_count(|failed|, activity$probes + counted);
	return activity;
	}

function alarm_for(activity: Muster::Activity, finding: Finding): Muster::Alarm
	{
	local side = activity$src in Site::local_nets ? "local" : "remote";
	local alarm = Muster::Alarm($ts=finding?$ts ? finding$ts : activity$last,
	    $note=activity$note, $src=activity$src, $rule=finding$rule,
	    $evidence="unconfirmed", $sub=side, $technique=technique_of(side));
	local local_hosts = 0;

	for ( host in activity$hosts )
		{
		if ( host in Site::local_nets )
			++local_hosts;

		if ( |activity$hosts| == 1 )
			alarm$dst = host;
		}

	if ( |activity$ports| == 1 )
		for ( p in activity$ports )
			alarm$p = p;

	alarm$msg = describe_scan(alarm$src, |activity$hosts|, local_hosts,
	    |activity$ports|, activity$last - activity$first);
	return alarm;
	}

function report_scan(key: addr, finding: Finding, summaries: vector of
    Muster::Activity)
	{
	local activity = activity_of(key, finding$failed, summaries);

	activity$alarm = alarm_for(activity, finding);

	# A standalone Zeek needs these probes for the scanner's first summary.
	if ( Muster::Runtime::clustered )
		{
		reported[key] = activity$last;
		forget_source(key);
		}

	# A slow scanner's incident closes between its probes, and it would soon be found again.
	if ( finding$rule == /early|slow-.*/ )
		save_history(History($key=key, $last=activity$last, $reported=activity$last,
		    $visits=1));
	else
		erase_history(key);

	# As an activity, since a second proxy finds the same scanner when the first has gone.
	Muster::observe(activity);
	}

# The failures that this many successes offset.
function offset_by(successes: count): count
	{
	return successes / max_count(Muster::successes_per_failure, 1);
	}

function tell_if_participant(history: History, src: addr, surprising: count,
    reached: Targets)
	{
	local ports: set[port];

	for ( _, probe in history$probes )
		add ports[probe$p];

	# A client's successes are on other ports than its mistakes.
	local is_client = F;

	for ( [_, p] in reached )
		is_client = is_client || p !in ports;

	if ( is_client
	    || |history$probes| + history$successes < min_participant_attempts
	    || surprising <= history$successes
	    || history$told == |history$probes|
	    || src in own_thresholds
	    || ! Muster::detect_distributed_scans )
		return;

	next_update()$participants += Participant($src=src, $probes=history$probes,
	    $fresh=|history$probes| - history$told, $last=history$last);
	history$told = |history$probes|;
	}

# Adds a source's new probes to its history, and holds that against the early test
# and the thresholds. Keeps the history if it breaks neither.
function review_history(key: addr, fresh: Failures, answer: Answer,
    successes: count): Finding
	{
	local src = source_among(key, fresh);
	local failed = unexcused(src, fresh, answer);
	local first = Muster::Runtime::time_zero;

	for ( _, probe in failed )
		if ( first == Muster::Runtime::time_zero || probe$ts < first )
			first = probe$ts;

	local history = history_at(key, first);

	if ( |failed| == 0
	    || ( history?$reported && first - history$reported < Muster::incident_renotice_interval ) )
		return Finding();

	delete history$reported;
	extend_history(history, failed);
	add_successes(history, answer$reached, successes);
	failed = unreached(src, by_target(history$probes), answer$reached);

	local crossed_at = tests_early(src) ? early_crossing(failed, history$successes) :
	    Muster::Runtime::time_zero;

	if ( crossed_at > Muster::Runtime::time_zero )
		return Finding($rule="early", $failed=failed, $ts=crossed_at);

	local surprising: Failures = table();

	for ( [dst, p], probe in failed )
		if ( ! is_expected(probe) )
			surprising[dst, p] = probe;

	local standing = standing_of(src, surprising);

	if ( standing$crossed != "" && |surprising| > offset_by(history$successes) )
		return Finding($rule="slow-" + standing$crossed, $failed=failed);

	tell_if_participant(history, src, |surprising|, answer$reached);

	if ( |history$probes| < max_history_probes )
		save_history(history);
	else
		erase_history(key);

	return Finding();
	}

function start_afresh(key: addr)
	{
	forget_source(key);
	hook send_reset(key);
	}

function check_again_later(key: addr, suspect: Suspect, missing: count)
	{
	if ( |suspect$targets| < max_targets_per_source )
		suspect$next_check = min_count(|suspect$targets| + missing,
		    max_targets_per_source);
	else
		start_afresh(key);
	}

# Holds a suspect's recent failures against the thresholds.
function review_suspect(key: addr, answer: Answer, successes: count): Finding
	{
	local suspect = suspects[key];
	local src = source_among(key, suspect$targets);
	local failed = unexcused(src, suspect$targets, answer);
	local standing = standing_of(src, failed);
	local offset = offset_by(successes);

	delete suspect$due;

	if ( standing$crossed == "" || |failed| <= offset )
		{
		# One more doubtful target may make them all count.
		local missing = |failed| < |suspect$targets| ? 1 : standing$missing;

		suspect$successes = successes;
		check_again_later(key, suspect, max_count(missing, offset >= |suspect$targets| ?
		    offset - |suspect$targets| + 1 : 1));
		return Finding();
		}

	# Successes that may have excused these have gone, as when a worker dies.
	if ( successes < suspect$successes
	    && |failed| <= failures_per_peer * suspect$successes )
		{
		start_afresh(key);
		return Finding();
		}

	if ( suspect$was_postponed
	    || zeek_is_terminating()
	    || ! may_be_monitoring(src, failed) )
		return Finding($rule=standing$crossed, $failed=failed);

	suspect$was_postponed = T;
	suspect$due = suspect$last + monitoring_patience;
	open_query(new_query(set(key), suspect$due));
	return Finding();
	}

# A fast scan passes the thresholds too while the early test's decision waits.
function date_back(finding: Finding, early_at: time)
	{
	if ( early_at > Muster::Runtime::time_zero )
		finding$ts = early_at;
	}

hook answered(key: addr, due: time, answer: Answer, share: double)
	{
	local is_due = key in suspects && suspects[key]?$due;

	# A later query is on its way.
	if ( is_due && suspects[key]$due > due )
		return;

	local successes = double_to_count(floor(|answer$reached| / share));
	local finding = is_due ? review_suspect(key, answer, successes) : Finding();

	if ( key in reviews )
		{
		local fresh = reviews[key]$targets;

		delete reviews[key];

		if ( finding$rule == "" )
			finding = review_history(key, fresh, answer, successes);
		else if ( tests_early(source_among(key, fresh)) )
			date_back(finding, early_crossing(unexcused(source_among(key, fresh), fresh,
			    answer), successes));
		}

	if ( finding$rule == "" )
		return;

	# A summary does not tell which of its probes are excused.
	if ( key in suspects && |finding$failed| < |suspects[key]$targets| )
		answer$summaries = vector();

	report_scan(key, finding, answer$summaries);
	}
