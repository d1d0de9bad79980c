##! On workers: failed and successful attempts over every protocol but TCP.

@load ./attempts
@load ./sctp

module Muster::Scans;

redef record connection += {
	# Zeek cannot look up an ICMP flow to see whether it was answered.
	muster_echoed: bool &optional;
};

# Zeek keeps an unanswered flow for a minute, too long to wait for. The new
# flows of each tick are looked at after the time that a SYN is given.
global new_flows: vector of connection;
global flows_awaited = 0;
const max_flows_awaited = 200000;

# Echo, timestamp and address mask requests. Zeek gives an ICMP type as the source port.
const icmp_requests = set(8/icmp, 13/icmp, 17/icmp);
const icmp6_request = 128/icmp;

const traceroute_port = 33434/udp;

# Stray answers go from a service's port to a client's.
function looks_like_answer(from: port, to: port): bool
	{
	return ( from < 1024/udp && to >= 1024/udp )
	    || ( port_to_count(from) < first_client_port && port_to_count(to) >= first_client_port )
	    || from == 53/udp
	    || from == 123/udp;
	}

function to_port_of(id: conn_id, p: port): conn_id
	{
	local changed = copy(id);

	changed$resp_p = p;
	return changed;
	}

# The originator of *id* sent *bytes*, and got nothing back.
function examine_lone_datagrams(id: conn_id, ts: time, bytes: count)
	{
	local is_answer = bytes > 0 && looks_like_answer(id$orig_p, id$resp_p);

	if ( is_answer && has_failed(reversed(id)) )
		record_success(reversed(id));
	else if ( one_sidedness >= one_sided_from )
		return;
	else if ( id$resp_p >= traceroute_port && id$resp_p < 33690/udp )
		# A route is traced with a port for each packet, but has one target.
		record_failure(to_port_of(id, traceroute_port), ts, EXPECTED);
	else if ( is_answer )
		record_stray(id, ts);
	else
		record_failure(id, ts, FAILED);
	}

function examine_datagrams(c: connection)
	{
	if ( c$resp$num_pkts == 0 )
		examine_lone_datagrams(c$id, c$start_time, c$orig$size);
	else if ( c$orig$num_pkts == 0 )
		examine_lone_datagrams(reversed(c$id), c$start_time, c$resp$size);
	else
		{
		record_success(c$id);
		learn_service(c$id$resp_h, c$id$resp_p);
		}
	}

# It is a probe whatever comes back, since finding hosts is all that it is for.
function examine_icmp_request(c: connection)
	{
	local is_answered = c?$muster_echoed;

	record_failure(to_port_of(c$id, c$id$orig_p), c$start_time, is_answered ?
	    ANSWERED : FAILED);

	if ( is_answered )
		learn_service(c$id$resp_h, c$id$orig_p);
	}

# The protocol's number stands in for the port.
function examine_other_protocol(c: connection)
	{
	local id = to_port_of(c$id, count_to_port(c$id$proto, unknown_transport));

	if ( c$resp$num_pkts > 0 )
		record_success(id);
	else if ( one_sidedness < one_sided_from )
		record_failure(id, c$start_time, FAILED);
	}

event Muster::Scans::flows_due(flows: vector of connection)
	{
	if ( same_object(flows, new_flows) )
		new_flows = vector();

	flows_awaited -= |flows|;

	for ( _, c in flows )
		{
		if ( c$orig$num_pkts == 0 || c$resp$num_pkts == 0 )
			c = Muster::Runtime::up_to_date(c);

		if ( c$id$proto == IPPROTO_UDP )
			examine_datagrams(c);
		else if ( is_icmp_port(c$id$orig_p) )
			examine_icmp_request(c);
		else
			examine_other_protocol(c);
		}
	}

function await_flow(c: connection)
	{
	if ( flows_awaited >= max_flows_awaited )
		{
		Muster::Runtime::evictions["awaited_flows"] += 1;
		return;
		}

	if ( |new_flows| == 0 )
		schedule tcp_attempt_delay { flows_due(new_flows) };

	++flows_awaited;
	new_flows += c;
	}

function is_icmp_request(c: connection): bool
	{
	return "^" !in c$history
	    && ( c$id$proto == IPPROTO_ICMP ? c$id$orig_p in icmp_requests : c$id$orig_p == icmp6_request );
	}

event new_connection(c: connection)
	{
	if ( c$id$proto == IPPROTO_TCP
	    || ! Muster::detect_scans
	    || c?$muster_sender
	    || c$id$resp_h in Muster::Runtime::multicast_and_broadcast
	    || c$id$orig_h in Muster::Runtime::multicast_and_broadcast )
		return;

	if ( c$id$proto == sctp )
		examine_sctp(c, 1);
	else if ( ! is_icmp_port(c$id$orig_p) || is_icmp_request(c) )
		await_flow(c);
	}

event icmp_echo_reply(c: connection, info: icmp_info, id: count, seq: count,
    payload: string)
	{
	c$muster_echoed = T;
	}

hook Muster::Runtime::tick()
	{
	if ( |new_flows| > 0 )
		new_flows = vector();
	}
