##! Web probing: the notice and the settings.

@load ../urls

module Muster;

export {
	redef enum Notice::Type += {
		## A client asks for many different paths that do not exist.
		Web_Probing,
	};

	## Turns the detector of web probing on or off. It also needs :zeek:see:`Muster::detect_urls`.
	option detect_web_probing = T;

	## The different missing paths at which a client is reported, if it has fewer
	## than half as many successes. Some misses count for less; see docs/web-probing.md.
	option web_probing_threshold = 12;

	## How long a client's misses add up.
	option web_probing_window = 6hr;
}

redef Muster::Files::limits += {
	["Muster::web_probing_threshold"] = vector(2.0, 5000.0),
	["Muster::web_probing_window"] = vector(10.0, 1e9),
};

redef Muster::Runtime::part_of += {["probing"] = "urls"};

module Muster::Probing;

function describe(alarm: Muster::Alarm, tally: Muster::Tally)
	{
	alarm$rule = "missing-paths";
	alarm$msg = fmt("%s asked for %d different paths that were missing or redirected, and had %d successes", alarm$src, |tally$failures|, tally$succeeded);
	}

# Fetching one page again and again excuses only so much. From 16 pages on, every fetch counts.
function register()
	{
	Muster::register_counter("probing", Muster::Counter($note=Muster::Web_Probing, $threshold=Muster::web_probing_threshold, $window=Muster::web_probing_window, $offset=2.0, $max_repeats=25, $max_successes=16, $severity="medium", $technique="T1595.003", $describe=describe));
	}

event zeek_init() &priority=5
	{
	Muster::Runtime::follow_options(vector("Muster::web_probing_threshold", "Muster::web_probing_window"), register);
	}
