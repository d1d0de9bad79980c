##! How much a failure speaks for a scan, from 0 to 1.

@load ./main

module Muster::Scans;

# Both of the options that give a subnet its own threshold.
global own_thresholds: table[subnet] of count;

# A function, since ZAM cannot assign what "in" says of a field.
function has_own_threshold(src: addr): bool
	{
	return src in own_thresholds;
	}

# A packet that may well be innocent.
type Ambiguity: record {
	weight: double;
	# The higher of its two ports. Unset where one target is tried on many ports, as by traceroute.
	client_port: port &optional;
};

redef record Muster::Attempt += {
	ambiguity: Ambiguity &optional;
};

# A stray packet may be left over from a connection that Zeek has forgotten.
const stray_weight = 0.2;

# Answers to requests that were forged in the site's name hit a privileged port for every
# 63 others, so together they weigh nothing.
const answer_weight = -0.02;

# Devices of one kind may all choose the same port for a server's callback.
const max_alike_devices = 50;

# What a source's successes and other failures say about one of them.
type Context: record {
	is_first_visit: bool;
	reached: set[addr, port] &default=set();
	reached_hosts: set[addr] &default=set();
	# How often its ambiguous packets have had each port.
	ports: table[port] of count &default=table();
};

# The same port over the other of TCP and UDP, as QUIC and DNS use it.
function twin_of(p: port): port
	{
	return count_to_port(port_to_count(p), is_tcp_port(p) ? udp : tcp);
	}

# The source has got through after all, in one way or another.
function is_cancelled(attempt: Muster::Attempt, context: Context): bool
	{
	# A client in transit also pings servers, to choose among them.
	if ( attempt$answered
	    && is_icmp_port(attempt$p)
	    && |context$reached| > 0
	    && attempt$dst !in Site::local_nets
	    && attempt$src !in Site::local_nets )
		return T;

	return attempt$dst in context$reached_hosts
	    && ( is_icmp_port(attempt$p) || ( ! attempt$answered && ( [attempt$dst, attempt$p] in context$reached || [attempt$dst, twin_of(attempt$p)] in context$reached ) ) );
	}

# An honest client had reason to expect an answer. A host with very many services, such as
# an FTP server, is taken to answer on any port.
function is_expected(dst: addr, p: port): bool
	{
	return dst in Muster::Counting::service_hosts
	    && ( [dst, p] in Muster::Counting::services || [dst, twin_of(p)] in Muster::Counting::services || Muster::Counting::service_hosts[dst] >= Muster::Counting::max_services_per_host );
	}

# A site has few privileged ports in use, and a client's port serves one connection. So
# packets to many of the first, or with the same of the second, are not ambiguous.
function is_systematic(attempt: Muster::Attempt, context: Context): bool
	{
	local is_low = port_to_count(attempt$p) < 1024;
	local client_port = attempt$ambiguity$client_port;

	for ( p in set(client_port, attempt$p) )
		context$ports[p] = p in context$ports ? context$ports[p] + 1 : 1;

	return ( is_low && context$ports[attempt$p] == 1 )
	    || ( port_to_count(client_port) >= 1024 && context$ports[client_port] > ( client_port == attempt$p && context$is_first_visit ? max_alike_devices : 2 ) );
	}

# Ambiguous packets add up within one visit only.
function weight_of(attempt: Muster::Attempt, context: Context,
    is_in_visit: bool): double
	{
	if ( is_expected(attempt$dst, attempt$p) )
		return 0.0;

	if ( attempt?$ambiguity )
		return attempt$ambiguity?$client_port && is_systematic(attempt, context) ? 1.0 :
		    is_in_visit ? attempt$ambiguity$weight : 0.0;

	# Passive FTP opens a port for each transfer, and a firewall may refuse them all.
	local is_transfer = attempt$p >= 1024/tcp
	    && is_tcp_port(attempt$p)
	    && ( [attempt$dst, 21/tcp] in context$reached || [attempt$dst, 990/tcp] in context$reached );

	return ! is_transfer ? 1.0 : is_in_visit ? stray_weight : 0.0;
	}

# How surprising a failure at a local host is, once the site's services are known. A client with
# a wrong address tries several ports there, and servers and peers try ident and the ports of calls.
function surprise_of(attempt: Muster::Attempt, is_further_port: bool): double
	{
	local is_live = Muster::Counting::service_hosts[attempt$dst] > 0;

	return attempt$answered || attempt?$ambiguity || ( is_live && is_icmp_port(
	    attempt$p) ) ? 0.0 : is_further_port || attempt$p == 113/tcp || (
	    is_udp_port(attempt$p) && attempt$p >= 32768/udp ) ? 0.25 : is_live ?
	    0.75 : 1.0;
	}
