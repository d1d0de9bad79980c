##! What the roles tell each other, and the operator.

@load ./main

module Muster::Scans;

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
type Successes: table[addr] of Targets;

# A proxy's question to all workers about sources that are over a threshold.
type Query: record {
	id: string;
	proxy: string;
	sources: set[addr];
	# A worker answers when its packets have reached this time.
	due: time;
};

# The manager's word that a source has an open incident.
type Scanner: record {
	src: addr;
	note: Notice::Type;
	last: time;
};

# The failed targets kept per source.
const max_targets_per_source = 1000;

# Zeek gives up on a SYN after 5 s. A decision waits a little longer, for slow
# servers and for the SYN that a client repeats after 7 s.
const decision_delay = 8sec;

# The handlers in cluster.zeek and standalone.zeek carry these from role to role.
global send_probe: hook(key: addr, probe: Probe) &is_used;
global send_query: hook(query: Query, workers: set[string]) &is_used;
global send_answer: hook(query: Query, successes: Successes) &is_used;
global send_reset: hook(key: addr) &is_used;
global send_scanner: hook(scanner: Scanner) &is_used;

function plural(number: count, noun: string): string
	{
	return fmt("%d %s%s", number, noun, number == 1 ? "" : "s");
	}

function describe_scan(src: addr, hosts: count, local_hosts: count,
    ports: count, duration: interval): string &is_used
	{
	return fmt("%s scanned %s (%d local) on %s in %.0f s", src, plural(hosts,
	    "host"), local_hosts, plural(ports, "port"), duration);
	}
