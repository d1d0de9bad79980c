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

redef probe_notes += {Web_Probing};

redef Muster::Files::limits += {
	["Muster::web_probing_threshold"] = vector(2.0, 5000.0),
	["Muster::web_probing_window"] = vector(10.0, 1e9),
};

redef Muster::Runtime::part_of += {["probing"] = "urls"};
