##! Scans: the notices, the settings, and what the roles tell each other.
##!
##! Workers pass new failed targets to the source's proxy. At a threshold the
##! proxy asks the workers for the source's successes, and reports a scan to the
##! manager unless they excuse it. The manager then tells the workers, which from
##! there on send it summaries.

@load ../alarms
@load ../lists

module Muster;

export {
	redef enum Notice::Type += {
		## A source probed many hosts on a few ports.
		Address_Scan,
		## A source probed many ports on a few hosts.
		Port_Scan,
		## A source probed many hosts and many ports.
		Mixed_Scan,
	};

	redef record IncidentInfo += {
		## Up to 100 of the targets that answered a scanner, such as "192.0.2.1:22/tcp".
		answered: vector of string &log &optional;
	};

	## Turns the scan detector on or off.
	option detect_scans = T;

	## Distinct failed pairs of host and port that make a remote source a scanner.
	option scan_threshold = 25;

	## The same for a local source.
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

	## A source with this many distinct successful targets per failed one is no scanner.
	option successes_per_failure = 5;

	## A source is forgotten when it has been quiet for this long.
	option scan_idle_timeout = 15min;

	## Sources with one or two failed targets that a node keeps.
	option max_glimpsed_sources = 120000;

	## Sources with more failed targets that a node keeps, and their targets in all.
	option max_suspects = 20000;
	option max_suspect_targets = 100000;

	## Sources whose successes a worker keeps, and their targets in all.
	option max_successful_sources = 30000;
	option max_successful_targets = 300000;

	## Known scanners that a worker keeps counting.
	option max_known_scanners = 50000;

	## Runs on a worker for each failed attempt. Break to leave it uncounted.
	global scan_policy: hook(src: addr, dst: addr, p: port);
}

# A source's failed attempts on one target.
type Probe: record {
	ts: time;
	src: addr;
	dst: addr;
	p: port;
	tries: count &default=1;
	answered: bool &default=F;
	# The rest of the id of a SYN that got no reply.
	client_port: port &optional;
	ctx: conn_id_ctx &optional;
};

type Targets: set[addr, port];

# A proxy's question to all workers about sources that crossed a threshold.
type Inquiry: record {
	id: string;
	proxy: string;
	sources: set[addr];
	# A worker answers when its packets have reached this time.
	due: time;
};

# A proxy's finding.
type Detection: record {
	alarm: Alarm;
	first: time;
	probes: count;
	hosts: set[addr];
	ports: set[port];
};

# The manager's word that a source has an open incident.
type Wanted: record {
	key: addr;
	note: Notice::Type;
	last: time;
};

# What one worker saw of a scanner since its last summary.
type Summary: record {
	src: addr;
	note: Notice::Type &optional;
	first: time;
	last: time;
	probes: count &default=0;
	hosts: set[addr] &default=set();
	ports: set[port] &default=set();
	answered: Targets &optional;
	# Spares a sweep the look-up in *ports*.
	latest_port: port &default=0/unknown;
};

redef record Batch += {
	detections: vector of Detection &optional;
	summaries: vector of Summary &optional;
};

# The failed targets kept per source.
const max_targets_per_source = 1000;

const max_answered = 100;

# Zeek gives up on a SYN after 5 s. A verdict waits a little longer, for slow
# servers and for the SYN that a client repeats after 7 s.
const verdict_delay = 8sec;

# cluster.zeek and standalone.zeek carry these from role to role.
global send_to_proxy: function(key: addr, probe: Probe) &is_used;
global send_inquiry: function(inquiry: Inquiry, workers: set[string]);
global send_answer: function(inquiry: Inquiry, successes: table[addr] of
    Targets);
global send_pardon: function(key: addr);
global send_wanted: function(wanted: Wanted);
