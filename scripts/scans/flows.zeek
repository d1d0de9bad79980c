##! On workers: failed and successful attempts over UDP and ICMP.

@load ./tcp

module Muster::Scans;

# Zeek keeps an unanswered UDP flow for a minute, too long to wait for. The new
# flows of each tick are looked at after the time that a SYN is given.
global new_flows: vector of connection;
global flows_awaited = 0;
const max_flows_awaited = 200000;

# Stray answers go from a service's port to a client's.
function looks_like_answer(from: port, to: port): bool
	{
	return ( from < 1024/udp && to >= 1024/udp )
	    || ( from < 32768/udp && to >= 32768/udp )
	    || from == 53/udp
	    || from == 123/udp;
	}

function is_traceroute(to: port): bool
	{
	return to >= 33434/udp && to < 33690/udp;
	}

function examine_datagrams(c: connection)
	{
	local id = c$id;

	if ( c$resp$num_pkts > 0 )
		record_success(id$orig_h, id$resp_h, id$resp_p);
	else if ( looks_like_answer(id$orig_p, id$resp_p) )
		record_success(id$resp_h, id$orig_h, id$orig_p);
	else if ( one_sidedness < one_sided_from && ! is_traceroute(id$resp_p) )
		record_failure(c, id$orig_h, id$resp_h, id$resp_p);
	}

event Muster::Scans::flows_due(flows: vector of connection)
	{
	if ( same_object(flows, new_flows) )
		new_flows = vector();

	flows_awaited -= |flows|;

	for ( _, c in flows )
		examine_datagrams(c$resp$num_pkts == 0 ? Muster::Runtime::up_to_date(c) : c);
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

event new_connection(c: connection)
	{
	if ( c$id$proto == IPPROTO_TCP
	    || ! Muster::detect_scans
	    || c$id$resp_h in Muster::Runtime::multicast_and_broadcast )
		return;

	local id = c$id;

	if ( id$proto == IPPROTO_UDP )
		await_flow(c);
	else if ( id$orig_p == ( |id$orig_h| == 32 ? 8/icmp : 128/icmp )
	    && "^" !in c$history )
		record_failure(c, id$orig_h, id$resp_h, id$orig_p);
	}

# An echo request has failed whatever comes back, but the incident tells who answered.
event icmp_echo_reply(c: connection, info: icmp_info, id: count, seq: count,
    payload: string)
	{
	local key = Muster::Runtime::source_key(c$id$orig_h);

	if ( key in scanners )
		note_answer(scanners[key], c$id$resp_h, c$id$orig_p);
	else
		for ( _, probe in failure_at(key, c$id$resp_h, c$id$orig_p) )
			probe$answered = T;
	}

hook Muster::Runtime::tick()
	{
	if ( |new_flows| > 0 )
		new_flows = vector();
	}
