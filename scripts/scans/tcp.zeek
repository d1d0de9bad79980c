##! On workers: tells failed TCP attempts from successes, and both from the stray
##! packets that are neither.

@load ./attempts
@load ./late-acks

module Muster::Scans;

# SYNs with no reply, a refusal, or a SYN-ACK that was never acknowledged.
const failed_handshake = /S[SWwhrRX]*/;

# A packet with no flags leaves no letter, and makes Zeek guess the direction by port.
const null_probe = /W?(w?r+)?w?/;
const flipped_null_probe = /\^w?(W?R+)?W?/;

const other_attempt = late_ack | null_probe | flipped_null_probe;

# Grows with each handshake whose reply this worker missed and falls with each
# that it saw. While it is high, silence after a UDP packet means nothing.
global one_sidedness = 0;
const one_sided_from = 5;

# Unlike connection_established, this does not fire for half-open probes, and
# does fire when only the client's packets are captured.
event connection_first_ACK(c: connection)
	{
	local id = c$id;

	record_success(id$orig_h, id$resp_h, id$resp_p);

	if ( c$resp$state == TCP_INACTIVE )
		one_sidedness = min_count(one_sidedness + 1, 2 * one_sided_from);
	else if ( one_sidedness > 0 )
		--one_sidedness;
	}

function examine_other_attempt(c: connection, id: conn_id)
	{
	if ( c$history == late_ack )
		take_late_ack(id);
	else if ( c$history == null_probe && c$orig$num_pkts > 0 && c$orig$size == 0 )
		record_failure(c, id$orig_h, id$resp_h, id$resp_p);
	else if ( c$history == flipped_null_probe
	    && c$resp$num_pkts > 0
	    && c$resp$size == 0 )
		record_failure(c, id$resp_h, id$orig_h, id$orig_p);
	}

event connection_state_remove(c: connection) &priority=-10
	{
	local id = c$id;

	if ( c$history == failed_handshake )
		{
		# An FTP server calls back from port 20, also to clients that it cannot reach.
		if ( id$orig_p != 20/tcp || id$resp_p < 1024/tcp )
			record_failure(c, id$orig_h, id$resp_h, id$resp_p);
		}
	else if ( c$history == other_attempt && id$proto == IPPROTO_TCP )
		examine_other_attempt(c, id);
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
			record_failure(c, id$orig_h, id$resp_h, id$resp_p);
		}
	else if ( is_bare_fin(id$resp_p, id$orig_p) )
		record_failure(c, id$resp_h, id$orig_h, id$orig_p);
	}
