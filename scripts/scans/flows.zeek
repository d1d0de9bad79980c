##! On workers: failed and successful attempts over every protocol but TCP.

@load ./attempts
@load ./sctp

module Muster::Scans;

redef record connection += {
	# Zeek cannot look up an ICMP flow to see whether it was answered.
	muster_echoed: bool &optional;
};

# Echo, timestamp and address mask requests. Zeek gives an ICMP type as the source port.
const icmp_requests = set(8/icmp, 13/icmp, 17/icmp);
const icmp6_request = 128/icmp;

const traceroute_port = 33434/udp;

# A DHCP server answers a broadcast by unicast.
const dhcp_replies: set[port, port] = {
	[67/udp, 68/udp],
	[547/udp, 546/udp]
};

# A DNS header. No common service answers with less.
const min_answer_bytes = 12;

function to_port_of(id: conn_id, p: port): conn_id
	{
	local changed = copy(id);

	changed$resp_p = p;
	return changed;
	}

# The originator of *id* sent *bytes*, and got nothing back.
function examine_lone_datagrams(id: conn_id, ts: time, bytes: count)
	{
	local from_service = bytes > 0
	    && ( goes_to_client(id) || id$orig_p == 53/udp || id$orig_p == 123/udp );

	if ( bytes > 0 && has_failed(id$resp_h, id$orig_h, id$orig_p) )
		count_success(reversed(id));
	# Each end of a tunnel sends to the other's port.
	else if ( has_failed(id$resp_h, id$orig_h, id$resp_p)
	    || has_reached(id$resp_h, id$orig_h, id$resp_p) )
		{
		count_success(id);
		count_success(to_port_of(reversed(id), id$resp_p));
		}
	else if ( is_one_sided()
	    || [id$orig_p, id$resp_p] in dhcp_replies
	    || ( bytes > 0 && has_had_contact(id) )
	    || ( uplink_is_silent && is_in_outage(id) ) )
		return;
	# A route is traced with a port for each packet, but has one target.
	else if ( id$resp_p >= traceroute_port
	    && id$resp_p < 33690/udp
	    && ! from_service )
		count_doubtful(to_port_of(id, traceroute_port), ts, often_fails);
	else if ( from_service )
		count_doubtful(id, ts, bytes >= min_answer_bytes || id$resp_p >= 10000/udp ?
		    answer : stray);
	else
		count_failed(id, ts);
	}

function examine_datagrams(c: connection)
	{
	local id = c$id;

	if ( c$resp$num_pkts == 0 )
		examine_lone_datagrams(id, c$start_time, c$orig$size);
	else if ( c$orig$num_pkts == 0 )
		examine_lone_datagrams(reversed(id), c$start_time, c$resp$size);
	else
		{
		note_answer(id);
		count_answered(id);

		# Ports do not show that this server's packet is a reply, if the request is lost.
		if ( id$resp_p >= 1024/udp && id$resp_h !in Site::local_nets )
			Muster::count_reached("scans", id$resp_h, id$orig_h, id$orig_p);
		}
	}

# Many sites list only their IPv4 networks, and any IPv6 host may then be theirs.
function is_in_transit(id: conn_id): bool
	{
	if ( id$orig_h in Site::local_nets || id$resp_h in Site::local_nets )
		return F;

	for ( net in Site::local_nets )
		if ( subnet_to_addr(net) in [2000::]/3
		    && ! check_subnet(net, Site::private_address_space) )
			return T;

	return is_v4_addr(id$resp_h);
	}

# It is a probe whatever comes back, since finding hosts is all that it is for.
function examine_icmp_request(c: connection)
	{
	local id = to_port_of(c$id, c$id$orig_p);
	local is_answered = c?$muster_echoed;

	if ( is_answered )
		note_answer(id);

	if ( is_answered && id$resp_h in Site::local_nets )
		Muster::learn_service("scans", id$resp_h, id$resp_p);

	if ( ! ( is_answered ? is_in_transit(id) : uplink_is_silent && is_in_outage(id) ) )
		count_marked(id, Muster::Failure($ts=c$start_time, $answered=is_answered));
	}

# The protocol's number stands in for the port.
function examine_other_protocol(c: connection)
	{
	local id = to_port_of(c$id, count_to_port(c$id$proto, unknown_transport));

	if ( c$resp$num_pkts > 0 )
		count_success(id);
	else if ( ! is_one_sided() )
		count_failed(id, c$start_time);
	}

# Zeek keeps an unanswered flow for a minute, too long to wait for.
event Muster::Scans::flow_aged(c: connection)
	{
	c = Muster::Runtime::up_to_date(c);

	if ( c$id$proto == IPPROTO_UDP )
		examine_datagrams(c);
	else if ( is_icmp_port(c$id$orig_p) )
		examine_icmp_request(c);
	else
		examine_other_protocol(c);
	}

function is_icmp_request(c: connection): bool
	{
	return "^" !in c$history
	    && ( c$id$proto == IPPROTO_ICMP ? c$id$orig_p in icmp_requests : c$id$orig_p == icmp6_request );
	}

event new_connection(c: connection) &group="Muster::scans"
	{
	if ( c$id$proto == IPPROTO_TCP
	    || c?$muster_sender
	    || c$id$resp_h in Muster::Runtime::multicast_and_broadcast
	    || c$id$orig_h in Muster::Runtime::multicast_and_broadcast )
		return;

	if ( c$id$proto == sctp )
		examine_sctp(c, 1);
	else if ( ! is_icmp_port(c$id$orig_p) || is_icmp_request(c) )
		schedule tcp_attempt_delay { flow_aged(c) };
	}

event icmp_echo_reply(c: connection, info: icmp_info, id: count, seq: count,
    payload: string) &group="Muster::scans"
	{
	c$muster_echoed = T;
	}
