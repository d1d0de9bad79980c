##! What the roles tell each other, and the operator.

@load ./main

module Muster::Scans;

type Outcome: enum {
	# No reply, or a refusal.
	FAILED,
	# The target answered, and the source had no use for it.
	ANSWERED,
	# A packet that may be left over from a connection which Zeek has forgotten.
	STRAY,
	# It failed, as FTP's callbacks and traceroute's packets often do.
	EXPECTED,
	# A SYN and an ACK: a forgery, or a handshake whose reply was not captured.
	UNSEEN_REPLY
};

# Innocent traffic has these outcomes too. See excuses.zeek.
const doubtful = set(STRAY, EXPECTED, UNSEEN_REPLY);

# A source's failed attempts on one target.
type Probe: record {
	ts: time;
	src: addr;
	dst: addr;
	p: port;
	outcome: Outcome;
	# The rest of the connection's id.
	from: port;
	ctx: conn_id_ctx;
	tries: count &default=1;
};

type Failures: table[addr, port] of Probe;
type Targets: set[addr, port];

# A proxy's question to all workers about sources that it must decide on.
type Query: record {
	id: string;
	proxy: string;
	sources: set[addr];
	# A worker answers when its packets have reached this time.
	due: time;
};

# What the workers know of a source and its proxy does not.
type Answer: record {
	reached: Targets &default=set();
	stray_answers: count &default=0;
	# All of its probes, where a worker has stopped passing them on one by one.
	summaries: vector of Muster::Activity &default=vector();
};

type Answers: table[addr] of Answer;

# The manager's word that a source has an open incident.
type Scanner: record {
	src: addr;
	note: Notice::Type;
	last: time;
};

type Service: record {
	host: addr;
	p: port;
	# When it last answered.
	last: time;
};

# How much traffic the services were learned from.
type Sample: record {
	connections: count &default=0;
	first: time;
	last: time;
};

type Learned: record {
	services: vector of Service &default=vector();
	sample: Sample &optional;
};

# What is remembered of a source for slow scans.
type History: record {
	key: addr;
	probes: vector of Probe &default=vector();
	last: time;
	# How often it has come back after a pause.
	visits: count &default=0;
	# How many targets it has reached at least, and a hashed bit for each of them.
	successes: count &default=0;
	reached_bits: count &default=0;
	# The probes that a Participant has told the manager of.
	told: count &default=0;
	reported: time &optional;
};

# A source that looks like a scanner, but has sent too few probes to be reported.
type Participant: record {
	src: addr;
	probes: vector of Probe;
	# How many of them the manager has not heard of.
	fresh: count;
	last: time;
};

# From a proxy to the manager, which sends the first two back after a restart.
type Update: record {
	learned: Learned &default=Learned();
	# One with no probes and no report is to be erased.
	histories: vector of History &default=vector();
	participants: vector of Participant &default=vector();
	# The first probes of each source that is about to be decided on.
	openings: vector of vector of Probe &default=vector();
};

# The failed targets kept per source.
const max_targets_per_source = 1000;

const batch_size = 250;

# Services keep below this port, and most clients above it.
const first_client_port = 32768;

# Zeek gives up on a SYN after 5 s. A decision waits a little longer, for slow
# servers and for the SYN that a client repeats after 7 s.
const decision_delay = 8sec;

# The handlers in cluster.zeek and standalone.zeek carry these from role to role.
global send_probe: hook(key: addr, probe: Probe) &is_used;
global send_learned: hook(learned: Learned) &is_used;
global send_query: hook(query: Query, workers: set[string]) &is_used;
global send_answers: hook(query: Query, answers: Answers) &is_used;
global send_reset: hook(key: addr) &is_used;
global send_scanner: hook(scanner: Scanner) &is_used;

# These run on the manager and on a proxy, when an Update reaches them.
global update_arrived: hook(proxy: string, update: Update) &is_used;
global update_restored: hook(update: Update) &is_used;

# Sources hash to buckets and buckets to proxies, so that a probe costs one look-up.
const buckets = 256;

# Rendezvous hashing: a bucket moves only when its own proxy comes or goes.
function bucket_owners(proxies: vector of string): vector of string &is_used
	{
	local owners: vector of string = vector();

	while ( |owners| < buckets )
		{
		local owner = proxies[0];

		for ( _, proxy in proxies[1:] )
			if ( sha256_hash(proxy, |owners|) > sha256_hash(owner, |owners|) )
				owner = proxy;

		owners += owner;
		}

	return owners;
	}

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

# The ATT&CK id: network service discovery from within, or scanning of IP blocks.
function technique_of(side: string): string &is_used
	{
	return side == "local" ? "T1046" : "T1595.001";
	}

# Adds a probe's time and target, but does not count it.
function add_probe(activity: Muster::Activity, probe: Probe) &is_used
	{
	add activity$hosts[probe$dst];
	add activity$ports[probe$p];

	if ( probe$ts < activity$first )
		activity$first = probe$ts;

	if ( probe$ts >= activity$last )
		{
		activity$last = probe$ts;
		activity$src = probe$src;
		}
	}

function empty_activity(note: Notice::Type, src: addr, ts: time)
    : Muster::Activity &is_used
	{
	return Muster::Activity($note=note, $src=src, $first=ts, $last=ts,
	    $hosts=set(), $ports=set());
	}
