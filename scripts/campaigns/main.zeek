##! Distributed scans: the notices and the settings.

@load ../alarms

module Muster;

export {
	redef enum Notice::Type += {
		## Many sources shared one scan.
		Distributed_Scan,
		## The incident of a source that took part in a distributed scan and is
		## under every threshold itself. It never gives a notice.
		Scan_Participant,
	};

	## Turns the detection of distributed scans on or off.
	option detect_distributed_scans = T;

	## Sources in a few prefixes that make a distributed scan. Scattered ones must be
	## three times as many on one port, and six times on one host.
	option distributed_scan_threshold = 20;
}

redef unanswered_notes += {Distributed_Scan};

redef Muster::Files::limits += {
	["Muster::distributed_scan_threshold"] = vector(2.0, 1e9),
};
