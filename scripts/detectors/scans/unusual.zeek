##! On workers: tells the other failed attempts from successes, and both from the packets that
##! may be either. For TCP it goes by the letters of a connection's history.

@load ./alarms

module Muster::Scans;

redef record connection += {
	# It has been counted as a FIN probe. For SCTP: the port of its latest INIT.
	muster_probed: port &optional;
};

# SYNs, with any payload or further flags, that got no reply or a refusal.
const failed_syn = /[SQ][SQTWwrRX]*/;

# After a handshake, the client has sent data or closed in good order.
const used = /S[STW]*h[^R]*[DF].*/;

# The target's SYN-ACK was never acknowledged, or the source reset the connection
# without having sent anything.
const half_open = /[SQ][SQTWwrRX]*h[SQTWwhrRX]*/;
const aborted = /S[STW]*h[hSTWw]*A[hadtfwW]*R[^D]*/;

# The source went on although no SYN-ACK was seen.
const unseen_reply = /[SQ][^hH]*/;

# Packets with no SYN before them, and at most a RST in reply. One with no flags leaves no letter.
const lone_packets = /W?[ADF][ADFTWRwr]*/;
const null_probe = /W?(w?r+)?w?/;

# With no SYN, Zeek guesses the direction by port, and may get it wrong.
const flipped = /\^[adftwrWR]*/;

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

const sctp = 132;
const init_chunk = 1;
const cookie_echo_chunk = 10;

# Beyond these, a host pair's SCTP packets are read only for as long as they are probes.
const sctp_packets_read = 10;

# The latest handshakes of which both sides were seen, and only the client's.
global two_sided_at = Muster::Runtime::time_zero;
global one_sided_at = Muster::Runtime::time_zero;

# Silence then says nothing.
function is_one_sided(): bool
	{
	return one_sided_at - two_sided_at > 1min;
	}

# Of the current TCP packet.
function flags_of(id: conn_id): count
	{
	return Muster::Runtime::number_at(Muster::Runtime::transport_bytes(id), 13, 1);
	}

function reversed(id: conn_id): conn_id
	{
	return conn_id($orig_h=id$resp_h, $orig_p=id$resp_p, $resp_h=id$orig_h,
	    $resp_p=id$orig_p, $proto=id$proto, $ctx=id$ctx);
	}

function to_port_of(id: conn_id, p: port): conn_id
	{
	return conn_id($orig_h=id$orig_h, $orig_p=id$orig_p, $resp_h=id$resp_h,
	    $resp_p=p, $proto=id$proto, $ctx=id$ctx);
	}

# From a service's port to a client's. NATs use every port from 1024.
function goes_to_client(id: conn_id): bool
	{
	local from = port_to_count(id$orig_p);
	local to = port_to_count(id$resp_p);

	return from < 1024 ? to >= 1024 : from < 32768 && to >= 10000 && to > from;
	}

# The originator of *id* is the source. A weight below 1 makes the failure ambiguous.
function fail(id: conn_id, ts: time, weight: double &default=1.0, answered: bool
    &default=F)
	{
	local attempt = Muster::Attempt($src=id$orig_h, $ts=ts, $dst=id$resp_h,
	    $p=id$resp_p, $answered=answered, $is_weak=weight <
	    1 && port_to_count(id$resp_p) >= 1024);

	if ( weight < 1 )
		attempt$ambiguity = id$resp_p == traceroute_port ? Ambiguity($weight=weight) :
		    Ambiguity($weight=weight,
		    $client_port=id$orig_p > id$resp_p ? id$orig_p : id$resp_p);

	if ( hook Muster::scan_policy(id$orig_h, id$resp_h, id$resp_p) )
		Muster::count_failed(probes, attempt);
	}

function saw_one_side(c: connection)
	{
	one_sided_at = c$start_time;

	if ( is_one_sided() )
		enable_event_group("Muster::one_sided");
	}

# An ACK that comes after Zeek has given up on its SYN is then all that shows a slow server's answer.
event new_connection(c: connection) &group="Muster::one_sided"
    &group="Muster::scans"
	{
	if ( ! is_one_sided() )
		disable_event_group("Muster::one_sided");
	else if ( c$id$proto == IPPROTO_TCP
	    && ! c?$muster_sender
	    && flags_of(c$id) == TH_ACK )
		Muster::count_failed(probes, Muster::Attempt($src=c$id$orig_h,
		    $ts=c$start_time, $dst=c$id$resp_h, $p=c$id$resp_p,
		    $weight=0.0, $is_weak=T, $ambiguity=Ambiguity(
		    $weight=0.0)));
	}

# *id* and *history* have the sender as their originator.
function examine_without_syn(c: connection, id: conn_id, history: string,
    sender: endpoint)
	{
	if ( history == null_probe && sender$num_pkts > 0 && sender$size == 0 )
		fail(id, c$start_time);
	else if ( history == lone_packets
	    && ! c?$muster_probed
	    && ! goes_to_client(id)
	    && ( "r" in history || ! is_one_sided() ) )
		fail(id, c$start_time, stray_weight);
	}

function examine_tcp(c: connection)
	{
	local id = c$id;
	local history = c$history;

	# Such a connection comes here only if its local service is news.
	if ( history == used )
		Muster::Counting::learn_service(id);
	# An FTP server calls back from port 20, also to clients that it cannot reach.
	else if ( history == failed_syn )
		fail(id, c$start_time, id$resp_p >= 1024/tcp ? stray_weight : 1.0);
	# Local load balancers check their servers by connecting and resetting.
	else if ( history == half_open
	    || ( history == aborted && id$resp_h in Site::local_nets && id$orig_h !in Site::local_nets ) )
		fail(id, c$start_time, 1.0, T);
	else if ( history == unseen_reply
	    && /[ad]/ !in history
	    && ( "r" in history || /[DF]/ !in history ) )
		fail(id, c$start_time, "r" in history ? 1.0 : stray_weight);
	else if ( history == unseen_reply && /[ADF]/ in history )
		Muster::count_reached(probes, id, c$start_time);
	else if ( history == flipped )
		examine_without_syn(c, reversed(id), swap_case(history[1:]), c$resp);
	else
		examine_without_syn(c, id, history, c$orig);
	}

# The originator of *id* sent *bytes*, and got nothing back.
function examine_lone_datagrams(id: conn_id, ts: time, bytes: count)
	{
	local is_reply = bytes > 0
	    && ( goes_to_client(id) || id$orig_p == 53/udp || id$orig_p == 123/udp );

	# A late answer makes up for its request, and each end of a local tunnel sends to the other's port.
	if ( is_reply
	    || ( id$orig_h in Site::local_nets && id$resp_h in Site::local_nets ) )
		Muster::count_reached(probes, to_port_of(reversed(id), is_reply ? id$orig_p :
		    id$resp_p), ts);

	if ( is_one_sided() || [id$orig_p, id$resp_p] in dhcp_replies )
		return;

	if ( is_reply )
		fail(id, ts, id$resp_p >= 1024/udp && ( bytes >= min_answer_bytes || id$resp_p >=
		    10000/udp ) ? answer_weight : stray_weight);
	# A route is traced with a port for each packet, but has one target.
	else if ( id$resp_p >= traceroute_port && id$resp_p < 33690/udp )
		fail(to_port_of(id, traceroute_port), ts, stray_weight);
	else
		fail(id, ts);
	}

function examine_udp(c: connection)
	{
	local id = c$id;

	if ( c$resp$num_pkts == 0 )
		examine_lone_datagrams(id, c$start_time, c$orig$size);
	else if ( c$orig$num_pkts == 0 )
		examine_lone_datagrams(reversed(id), c$start_time, c$resp$size);
	else
		{
		Muster::count_reached(probes, id, c$start_time);

		if ( id$resp_h in Site::local_nets
		    && ++Muster::Counting::connections > 0
		    && [id$resp_h, id$resp_p] !in Muster::Counting::told )
			Muster::Counting::learn_service(id);
		# If a request is not captured, the ports do not show that this server's packet is a reply.
		else if ( id$resp_p >= 1024/udp && id$resp_h !in Site::local_nets )
			Muster::count_reached(probes, reversed(id), c$start_time);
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

# A request is a probe whatever comes back, since finding hosts is all that it is for.
function examine_icmp(c: connection)
	{
	if ( "^" !in c$history
	    && ( c$id$proto == IPPROTO_ICMP ? c$id$orig_p in icmp_requests : c$id$orig_p == icmp6_request )
	    && ( c$resp$num_pkts == 0 || ! is_in_transit(c$id) ) )
		fail(to_port_of(c$id, c$id$orig_p), c$start_time, 1.0, c$resp$num_pkts > 0);
	}

function examine(c: connection)
	{
	if ( c?$muster_sender
	    || c$id$resp_h in Muster::Runtime::multicast_and_broadcast
	    || c$id$orig_h in Muster::Runtime::multicast_and_broadcast )
		return;
	else if ( c$id$proto == IPPROTO_UDP )
		examine_udp(c);
	else if ( c$id$proto == IPPROTO_TCP )
		examine_tcp(c);
	else if ( is_icmp_port(c$id$orig_p) )
		examine_icmp(c);
	# The number of any other protocol stands in for the port.
	else if ( c$id$proto != sctp && c$resp$num_pkts == 0 && ! is_one_sided() )
		fail(to_port_of(c$id, count_to_port(c$id$proto, unknown_transport)),
		    c$start_time);
	}

# A late FIN has the ACK flag and a probe has not. Nor does a closing connection
# send its header in fragments.
event conn_weird(name: string, c: connection, addl: string, source: string)
    &group="Muster::scans"
	{
	if ( name != "spontaneous_FIN"
	    || c?$muster_sender
	    || c$history != /W?F|\^w?f/ )
		return;

	local id = c$history[0] == "^" ? reversed(c$id) : c$id;

	if ( ( flags_of(id) & ( TH_SYN | TH_RST | TH_ACK ) ) == 0 )
		{
		c$muster_probed = id$resp_p;
		fail(id, c$start_time);
		}
	}

# Zeek makes one connection of all SCTP between two hosts, and knows no ports. So its
# packets are read one by one, until an association is set up.
function examine_sctp(c: connection, packets: count)
	{
	local header = Muster::Runtime::transport_bytes(c$id);
	local chunk = Muster::Runtime::number_at(header, 12, 1);
	local id = to_port_of(c$id, count_to_port(Muster::Runtime::number_at(header, 2, 2),
	    unknown_transport));

	if ( chunk == cookie_echo_chunk
	    && c?$muster_probed
	    && c$muster_probed == id$resp_p )
		Muster::count_reached(probes, id, network_time());
	else if ( chunk == init_chunk || chunk == cookie_echo_chunk )
		fail(id, network_time());
	else if ( packets >= sctp_packets_read )
		return;

	if ( chunk == init_chunk )
		c$muster_probed = id$resp_p;

	set_current_conn_packets_threshold(c$id, packets + 1, T);
	}

hook Muster::Runtime::rare_connection(c: connection) &group="Muster::scans"
	{
	if ( c$id$proto == sctp && ! c?$muster_sender )
		examine_sctp(c, 1);
	}

event conn_packets_threshold_crossed(c: connection, threshold: count,
    is_orig: bool) &group="Muster::scans"
	{
	if ( c$id$proto == sctp && is_orig )
		examine_sctp(c, threshold);
	}
