##! The counter, and the text of its alarms.

@load ./main

module Muster::Probing;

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
	    $describe=describe));
	}

event zeek_init() &priority=5
	{
	Muster::Runtime::follow_options(vector("Muster::web_probing_threshold",
	    "Muster::web_probing_window"), register);
	}
