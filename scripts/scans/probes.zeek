##! A source's failures as the tests see them, and what is known of their targets.

@load ./main

module Muster::Scans;

# The marks of a doubtful failure, which has no weight. See excuses.zeek.
# It may be left over from a connection that Zeek has forgotten.
const stray = 1;
# It looks like the answer to a request that was not captured.
const answer = 2;
# FTP's callbacks and traceroute's packets.
const often_fails = 4;
# A SYN and an ACK: a forgery, or a handshake whose reply was not captured.
const unseen = 8;

# Services keep below this port, and most clients above it.
const first_client_port = 32768;

const max_targets = 1000;

type Probe: record {
	dst: addr;
	p: port;
	failure: Muster::Failure;
};

type Probes: vector of Probe;

# Which rule a source has broken, when, and with which probes.
type Finding: record {
	rule: string;
	ts: time;
	probes: Probes;
};

global nothing = Finding($rule="", $ts=Muster::Runtime::time_zero,
    $probes=Probes());

# The local services that have answered.
global services = Muster::Services();

const min_sample_connections = 100;

# While most connections still show a new service, there are more to come.
const min_connections_per_service = 2;

# A host with this many, such as an FTP server, is taken to answer on any port.
const max_services_per_host = 100;

# By their latest attempts.
function probes_of(tally: Muster::Tally): Probes
	{
	local probes = Probes();
	local times: vector of count = vector();

	for ( [dst, p, _], failure in tally$failures )
		{
		probes += Probe($dst=dst, $p=p, $failure=failure);
		times += double_to_count(|failure$last| * 1e6);
		}

	return probes[order(times)];
	}

# Those that follow the last pause of this length.
function since_pause(probes: Probes, pause: interval): Probes
	{
	local first = |probes| - 1;

	if ( probes[-1]$failure$last - probes[0]$failure$last <= pause )
		return probes;

	while ( first > 0
	    && probes[first]$failure$last - probes[first - 1]$failure$last <= pause )
		--first;

	return probes[first:];
	}

# True when enough traffic has been seen to say that the other services never answer.
function services_are_known(): bool
	{
	return services$last - services$first >= Muster::scan_learning_period
	    && services$connections >= max_count(min_sample_connections, min_connections_per_service * |services$answered|)
	    && |services$answered| < Muster::max_learned_services;
	}

# The same port over the other of TCP and UDP, as QUIC and DNS use it.
function twin_of(p: port): port
	{
	return is_tcp_port(p) ? count_to_port(port_to_count(p), udp) : is_udp_port(p) ?
	    count_to_port(port_to_count(p), tcp) : p;
	}

# True if an honest client had reason to expect an answer.
function is_expected(probe: Probe): bool
	{
	return probe$failure$answered
	    || ( probe$dst in services$by_host && ( [probe$dst, probe$p] in services$answered || [probe$dst, twin_of(probe$p)] in services$answered || is_icmp_port(probe$p) || services$by_host[probe$dst] >= max_services_per_host ) );
	}
