##! Scans: the notices and the settings.

@load ../../alarms

module Muster;

export {
	redef enum Notice::Type += {
		## A source probed many hosts on a few ports.
		Address_Scan,
		## A source probed many ports on a few hosts.
		Port_Scan,
		## A source probed many hosts and many ports.
		Mixed_Scan,
		## Many sources shared one scan.
		Distributed_Scan,
	};

	## Turns the scan detector on or off.
	option detect_scans = T;

	## Distinct failed pairs of host and port that make a remote source a scanner.
	option scan_threshold = 25;

	## The same for a local source. On one port, a fifth as many local hosts are enough, or two
	## fifths as many remote ones.
	option local_scan_threshold = 250;

	## Failed hosts on one port that make a remote source a scanner.
	option sweep_threshold = 20;

	## Unused address space. Probing it lowers the thresholds.
	option dark_nets: set[subnet] = {};

	## Dark hosts that a source must probe before the lower thresholds apply.
	option dark_host_threshold = 3;

	## :zeek:see:`Muster::scan_threshold` for a source that probed dark hosts.
	option dark_scan_threshold = 10;

	## :zeek:see:`Muster::local_scan_threshold` for such a source.
	option dark_local_scan_threshold = 100;

	## :zeek:see:`Muster::sweep_threshold` for such a source.
	option dark_sweep_threshold = 3;

	## Thresholds for sources in given subnets, from 3 to 1,000 pairs of host and
	## port. The longest prefix wins, and replaces all the other thresholds.
	option subnet_scan_thresholds: table[subnet] of count = {};

	## More such thresholds, each like "192.0.2.0/24=50", for the configuration
	## framework, which cannot set a table.
	option subnet_scan_threshold_list: set[string] = {};

	## A source with this many distinct successful targets per failed one is no scanner.
	option successes_per_failure = 5;

	## A source's count towards the thresholds starts afresh when it has been quiet
	## for this long.
	option scan_idle_timeout = 15min;

	## How long a remote source's probes of local targets that never answer are
	## remembered after its last new one. Zero turns this memory off.
	option slow_scan_timeout = 1day;

	## Reports a remote source after a few probes of local addresses and services
	## that have never answered.
	option early_scan_detection = T;

	## Early detection starts when local services have been watched for this long.
	option scan_learning_period = 45min;

	## Turns the detection of distributed scans on or off.
	option detect_distributed_scans = T;

	## Sources in one prefix that make a distributed scan. Those on one port must be in three
	## times as many prefixes.
	option distributed_scan_threshold = 20;

	## Runs on a worker for each failed attempt. Break to leave it uncounted.
	global scan_policy: hook(src: addr, dst: addr, p: port);
}

redef attack_notes += {
	Address_Scan,
	Port_Scan,
	Mixed_Scan
};
redef unanswered_notes += {
	Distributed_Scan,
	Address_Scan,
	Port_Scan,
	Mixed_Scan
};

redef Muster::Files::limits += {
	["Muster::scan_threshold"] = vector(3.0, 1000.0),
	["Muster::local_scan_threshold"] = vector(3.0, 1000.0),
	["Muster::sweep_threshold"] = vector(3.0, 1000.0),
	["Muster::dark_scan_threshold"] = vector(3.0, 1000.0),
	["Muster::dark_local_scan_threshold"] = vector(3.0, 1000.0),
	["Muster::dark_sweep_threshold"] = vector(3.0, 1000.0),
	["Muster::dark_host_threshold"] = vector(1.0, 1000.0),
	["Muster::successes_per_failure"] = vector(1.0, 1000.0),
	["Muster::distributed_scan_threshold"] = vector(2.0, 300.0),
	["Muster::scan_idle_timeout"] = vector(10.0, 1e9),
};

event zeek_init() &priority=5
	{
	register_detector("scans", set(Address_Scan, Port_Scan, Mixed_Scan));
	register_detector("Muster::Distributed_Scan", set(Distributed_Scan));
	}
