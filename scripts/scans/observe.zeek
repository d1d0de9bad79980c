##! On workers: tells failed attempts from successes, and both from the stray
##! packets that are neither.

@load ./evidence
@load ./handshakes
@load ./late-acks
@load ./successes
@load ./summaries

module Muster;

global has_scan_policy = T;

event zeek_init()
	{
	# Even a hook with no body costs a call. It prints as its signature alone.
	has_scan_policy = ! ends_with(cat(scan_policy), "bool\n");
	}

function record_failure(c: connection, src: addr, dst: addr, p: port,
    answered: bool)
	{
	if ( ! detect_scans
	    || ( has_scan_policy && ! hook scan_policy(src, dst, p) )
	    || ( have_exemptions && is_exempt(src, dst, p, "scans", "") ) )
		return;

	local key = |src| == 32 ? src : source_key(src);
	local ts = c$start_time;

	if ( key in scanners )
		{
		local summary = scanners[key];

		add summary$hosts[dst];
		add summary$ports[p];

		if ( ts > summary$last )
			summary$last = ts;

		if ( answered )
			note_answer(summary, dst, p);

		if ( ++summary$probes == 1 )
			{
			summary$src = src;
			summary$first = ts;
			}
		else if ( summary$probes % probes_per_summary == 0 )
			send_summary(key);

		return;
		}

	local probe = Probe($ts=ts, $src=src, $dst=dst, $p=p, $answered=answered);

	if ( c$history == unanswered_syn )
		{
		probe$client_port = c$id$orig_p;
		probe$ctx = c$id$ctx;
		}

@if ( clustered )
	if ( remember(key, probe) )
		send_to_proxy(key, probe);
@else
	remember(key, probe);
@endif
	}

# SYNs with no reply, a refusal, or a SYN-ACK that was never acknowledged.
const failed_handshake = /S[SWwhrRX]*/;

# A packet with no flags leaves no letter, and makes Zeek guess the direction by port.
const null_probe = /W?(w?r+)?w?/;
const flipped_null_probe = /\^w?(W?R+)?W?/;

const ftp_data_port = 20/tcp;

function judge_tcp(c: connection)
	{
	local id = c$id;

	if ( c$history == failed_handshake )
		{
		# An FTP server calling back a client that cannot be reached.
		if ( id$orig_p != ftp_data_port || id$resp_p < 1024/tcp )
			record_failure(c, id$orig_h, id$resp_h, id$resp_p, "h" in c$history);
		}
	else if ( id$proto != IPPROTO_TCP )
		return;
	else if ( c$history == late_ack )
		take_late_ack(id);
	else if ( c$history == null_probe && c$orig$num_pkts > 0 && c$orig$size == 0 )
		record_failure(c, id$orig_h, id$resp_h, id$resp_p, F);
	else if ( c$history == flipped_null_probe
	    && c$resp$num_pkts > 0
	    && c$resp$size == 0 )
		record_failure(c, id$resp_h, id$orig_h, id$orig_p, F);
	}

const to_judge = failed_handshake | late_ack | null_probe | flipped_null_probe;

# A summary takes this many probes by the shortcut below, and this many unasked.
global shortcut_limit = 0;
global unasked_limit = 0;

hook tick()
	{
	shortcut_limit = have_exemptions || ! detect_scans ? 0 : probes_per_summary - 1;
	unasked_limit = has_scan_policy ? 0 : shortcut_limit;
	}

event connection_state_remove(c: connection) &priority=-10
	{
	if ( c$history != "S" && c$history != "Sr" )
		{
		if ( c$history == to_judge )
			judge_tcp(c);

		return;
		}

	# Most probes are plain SYNs of a known scanner. For them this does what
	# record_failure would, without the calls, which would double the cost.
	local id = c$id;
	local summary = scanners[id$orig_h];

	if ( ++summary$probes > unasked_limit )
		{
		if ( --summary$probes >= shortcut_limit )
			{
			if ( id$orig_p == ftp_data_port )
				judge_tcp(c);
			else
				record_failure(c, id$orig_h, id$resp_h, id$resp_p, F);

			return;
			}

		if ( ! hook scan_policy(id$orig_h, id$resp_h, id$resp_p) )
			return;

		++summary$probes;
		}

	summary$last = c$start_time;

	if ( id$resp_p != summary$latest_port )
		{
		add summary$ports[id$resp_p];
		summary$latest_port = id$resp_p;
		}

	if ( id$resp_h !in summary$hosts )
		add summary$hosts[id$resp_h];
	}

function port_bytes(p: port): string
	{
	return hexstr_to_bytestring(fmt("%04x", port_to_count(p)));
	}

# A late FIN has the ACK flag and a probe has not. The flags are read from the
# raw packet, since Zeek's parsed header is the outer one in a tunnel.
function is_bare_fin(from: port, to: port): bool
	{
	local packet = get_current_packet()$data;
	local header = strstr(reverse(packet), reverse(port_bytes(from) + port_bytes(
	    to)));

	# The header came in tiny fragments, which no closing connection sends.
	if ( header == 0 )
		return |packet| <= 128;

	local flags = packet[|packet| - header + 10];

	return flags != ""
	    && ( bytestring_to_count(flags) & ( TH_FIN | TH_SYN | TH_RST | TH_ACK ) ) == TH_FIN;
	}

event conn_weird(name: string, c: connection, addl: string, source: string)
	{
	if ( name != "spontaneous_FIN" )
		return;

	local id = c$id;

	if ( c$history[0] != "^" )
		{
		if ( is_bare_fin(id$orig_p, id$resp_p) )
			record_failure(c, id$orig_h, id$resp_h, id$resp_p, F);
		}
	else if ( is_bare_fin(id$resp_p, id$orig_p) )
		record_failure(c, id$resp_h, id$orig_h, id$orig_p, F);
	}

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

function judge_datagrams(c: connection)
	{
	local id = c$id;

	if ( c$resp$num_pkts > 0 )
		record_success(id$orig_h, id$resp_h, id$resp_p);
	else if ( looks_like_answer(id$orig_p, id$resp_p) )
		record_success(id$resp_h, id$orig_h, id$orig_p);
	else if ( one_sidedness < one_sided_from && ! is_traceroute(id$resp_p) )
		record_failure(c, id$orig_h, id$resp_h, id$resp_p, F);
	}

# Zeek keeps an unanswered UDP flow for a minute, too long to wait for.
# New flows are collected and looked at after the time that a SYN is given.
global new_flows: vector of connection;
global flows_awaited = 0;
global look_at_flows: event(flows: vector of connection);

const max_flows_awaited = 200000;

event Muster::look_at_flows(flows: vector of connection)
	{
	if ( same_object(flows, new_flows) )
		new_flows = vector();

	flows_awaited -= |flows|;

	for ( _, c in flows )
		judge_datagrams(c$resp$num_pkts == 0 ? up_to_date(c) : c);
	}

function await_flow(c: connection)
	{
	if ( flows_awaited >= max_flows_awaited )
		{
		evictions["awaited_flows"] += 1;
		return;
		}

	if ( |new_flows| == 0 )
		schedule tcp_attempt_delay { Muster::look_at_flows(new_flows) };

	++flows_awaited;
	new_flows += c;
	}

function examine_flow(c: connection)
	{
	local id = c$id;

	if ( ! detect_scans || id$resp_h in groups_and_broadcast )
		return;

	if ( id$proto == IPPROTO_UDP )
		await_flow(c);
	else if ( id$orig_p == ( |id$orig_h| == 32 ? 8/icmp : 128/icmp )
	    && "^" !in c$history )
		record_failure(c, id$orig_h, id$resp_h, id$orig_p, F);
	}

event new_connection(c: connection)
	{
	if ( c$id$proto != IPPROTO_TCP )
		examine_flow(c);
	}

# An echo request has failed whatever comes back, but the incident tells who answered.
event icmp_echo_reply(c: connection, info: icmp_info, id: count, seq: count,
    payload: string)
	{
	local key = source_key(c$id$orig_h);

	if ( key in scanners )
		note_answer(scanners[key], c$id$resp_h, c$id$orig_p);
	else if ( key in suspects
	    && [c$id$resp_h, c$id$orig_p] in suspects[key]$targets )
		suspects[key]$targets[c$id$resp_h, c$id$orig_p]$answered = T;
	else if ( key !in suspects )
		for ( _, probe in probes_of(key) )
			if ( probe$dst == c$id$resp_h && probe$p == c$id$orig_p )
				probe$answered = T;
	}

hook tick()
	{
	if ( |new_flows| > 0 )
		new_flows = vector();
	}
