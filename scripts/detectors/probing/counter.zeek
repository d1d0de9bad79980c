##! The counter, and the text of its alarms.

@load ../../core/web
@load ./main

module Muster::Probing;

# This begins the item of a path that a guess has found.
const found = "+";

# A miss of this weight speaks for itself.
const strong_weight = 2.0;

# A strong miss.
redef record Muster::Attempt += {
	path: string &optional;
};

# A visitor has more successes than this.
const max_probers_successes = 3;

# Below the threshold, a strong miss gives one low alarm, which marks the tally.
function decide(tally: Muster::Tally): Muster::Decision
	{
	local decision = Muster::decide_by_threshold(tally);

	if ( decision?$alarm
	    || tally$is_marked
	    || |tally$successes| > max_probers_successes )
		return decision;

	decision$gap = min_double(decision$gap, strong_weight);

	local first = Muster::Attempt($src=tally$src, $ts=tally$last);

	for ( _, miss in tally$attempts )
		if ( miss?$path
		    && ( ! first?$path || miss$ts < first$ts || ( miss$ts == first$ts && miss$path < first$path ) ) )
			first = miss;

	if ( ! first?$path )
		return decision;

	local alarm = Muster::Alarm($ts=first$ts, $note=Muster::Web_Probing,
	    $src=first$src, $uri=first$path, $rule="foreign-path",
	    $severity="low", $technique="T1595.003", $evidence=first$evidence);

	if ( first$dst != [::] )
		alarm$dst = first$dst;

	tally$is_marked = T;
	Muster::raise(alarm);
	return decision;
	}

function list_finds(tally: Muster::Tally, activity: Muster::Activity)
	{
	local paths: vector of string = vector();

	for ( [_, _, item, _] in tally$successes )
		if ( item[0] == found )
			paths += item[1:];

	if ( |paths| > 0 )
		activity$found = sort(paths, strcmp);
	}

function describe(alarm: Muster::Alarm, tally: Muster::Tally)
	{
	local paths: set[string];

	for ( _, miss in tally$attempts )
		add paths[miss$item];

	alarm$rule = "missing-paths";
	alarm$msg = fmt("%s asked for %d different paths that were missing or redirected, and had %d successes",
	    alarm$src, |paths|, |tally$successes|);
	}

# Fetching one page again and again offsets only so much.
function register()
	{
	Muster::Web::page_counter = Muster::register_counter("probing",
	    Muster::Counter($note=Muster::Web_Probing,
	    $threshold=Muster::web_probing_threshold, $first_look=strong_weight,
	    $window=Muster::web_probing_window, $offset=2.0, $max_repeats=25,
	    $source_size=3, $severity="medium", $technique="T1595.003",
	    $decide=decide, $describe=describe, $after_alarm=list_finds));
	Muster::Web::counts_pages = Muster::detect_urls && Muster::detect_web_probing;
	Muster::Runtime::switch_events("Muster::probing", Muster::Web::counts_pages);
	}

event zeek_init() &priority=5
	{
	Muster::Runtime::follow_options(vector("Muster::web_probing_threshold",
	    "Muster::web_probing_window", "Muster::detect_urls",
	    "Muster::detect_web_probing"), register);
	}
