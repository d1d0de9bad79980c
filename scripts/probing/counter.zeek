##! The counter, and the text of its alarms.

@load ./main

module Muster::Probing;

# These begin the items of a miss that tells by itself, and of a path that a guess has found.
const telling = "!";
const found = "+";

# A visitor has more successes than this.
const max_probers_successes = 3;

# Empty if there is none. A table's order differs from run to run.
function first_telling(tally: Muster::Tally): string
	{
	local first = "";
	local at = tally$last;

	for ( [_, _, item], failure in tally$failures )
		if ( item[0] == telling
		    && ( first == "" || failure$ts < at || ( failure$ts == at && item < first ) ) )
			{
			first = item;
			at = failure$ts;
			}

	return first;
	}

# Below the threshold, a telling miss gives one low alarm. The tally's memo is then 1.
function decide(tally: Muster::Tally, now: time): Muster::Decision
	{
	local decision = Muster::decide_by_threshold(tally);

	if ( decision?$alarm
	    || tally$memo > 0
	    || |tally$successes| > max_probers_successes )
		return decision;

	local item = first_telling(tally);

	if ( item == "" )
		return decision;

	local failure = tally$failures[[::], 0/unknown, item];
	local alarm = Muster::Alarm($ts=failure$ts, $note=Muster::Web_Probing,
	    $src=tally$src, $uri=item[1:], $rule="foreign-path",
	    $severity="low", $technique="T1595.003",
	    $evidence=failure$evidence);

	if ( failure?$dst )
		alarm$dst = failure$dst;

	tally$memo = 1;
	Muster::raise(alarm);
	return decision;
	}

function list_finds(tally: Muster::Tally)
	{
	local paths: vector of string = vector();

	for ( [_, _, item] in tally$successes )
		if ( item[0] == found )
			paths += item[1:];

	if ( |paths| > 0 )
		Muster::observe(Muster::Activity($note=Muster::Web_Probing, $src=tally$src,
		    $last=tally$last, $found=paths));
	}

function describe(alarm: Muster::Alarm, tally: Muster::Tally)
	{
	alarm$rule = "missing-paths";
	alarm$msg = fmt("%s asked for %d different paths that were missing or redirected, and had %d successes",
	    alarm$src, |tally$failures|, tally$succeeded);
	}

# Fetching one page again and again excuses only so much. From 16 pages on, every fetch counts.
function register()
	{
	Muster::register_counter("probing", Muster::Counter($note=Muster::Web_Probing,
	    $threshold=Muster::web_probing_threshold,
	    $window=Muster::web_probing_window, $offset=2.0, $max_repeats=25,
	    $max_successes=16, $severity="medium", $technique="T1595.003",
	    $decide=decide, $describe=describe, $after_alarm=list_finds));
	}

event zeek_init() &priority=5
	{
	Muster::Runtime::follow_options(vector("Muster::web_probing_threshold",
	    "Muster::web_probing_window"), register);
	}
