##! On workers: tells failed TCP attempts from successes, and both from the stray
##! packets that may be either. It goes by the letters of a connection's history.

@load ./attempts

module Muster::Scans;

redef record connection += {
	muster_fin_probe: bool &optional;
};

export {
	## On a worker: the latest connection that was counted as a reported scanner's failed SYN.
	global counted_uid = "";
}

# SYNs, with any payload or further flags, that got no reply or a refusal.
const failed_syn = /[SQ][SQTWwrRX]*/;

# The target's SYN-ACK was never acknowledged, or the source reset the connection
# without having sent anything.
const half_open = /[SQ][SQTWwrRX]*h[SQTWwhrRX]*/;
const aborted = /S[STW]*h[hSTWw]*A[hadtfwW]*R[^D]*/;

# The source went on although no SYN-ACK was seen.
const unseen_reply = /[SQ][^hH]*/;

# Packets with no SYN before them, and at most a RST in reply.
const lone_packets = /W?[ADF][ADFTWRwr]*/;

# A packet with no flags leaves no letter.
const null_probe = /W?(w?r+)?w?/;

# With no SYN, Zeek guesses the direction by port, and may get it wrong.
const flipped = /\^[adftwrWR]*/;

# Zeek takes what follows a slow server's SYN-ACK for a new connection. Where that is not
# captured, the ACK is the only sign of success. A closed port answers a forged one with a RST.
const late_ack = /[AD][^r]*/ | /[AD].*[ad].*/;

const other_attempt = half_open | aborted | unseen_reply | lone_packets |
    null_probe | flipped | late_ack;

# Both end before the decision on a failure.
const abort_patience = 2sec;
const late_ack_patience = 2.5sec;

event Muster::Scans::handshake_aged(c: connection)
	{
	if ( Muster::Runtime::up_to_date(c)$history != aborted )
		count_answered(c$id);
	}

# Local load balancers check their servers by connecting and resetting.
function is_inbound(id: conn_id): bool
	{
	return id$resp_h in Site::local_nets && id$orig_h !in Site::local_nets;
	}

# Unlike connection_established, this does not fire for half-open probes, and
# does fire when only the client's packets are captured.
event connection_first_ACK(c: connection) &group="Muster::scans"
	{
	local id = c$id;

	if ( c?$muster_sender )
		return;

	if ( c$resp$state == TCP_INACTIVE )
		add_witness(one_sided, id$resp_h, min_one_sided_hosts);
	else if ( c$resp$state != TCP_RESET || "h" in c$history )
		{
		note_answer(id);

		if ( is_inbound(id) && ! has_reached(id$orig_h, id$resp_h, id$resp_p) )
			schedule abort_patience { handshake_aged(c) };
		else
			count_answered(id);
		}
	}

event Muster::Scans::syn_aged(id: conn_id)
	{
	if ( connection_exists(id) && lookup_connection(id)$history == late_ack )
		count_success(id);
	}

function examine_unseen_reply(c: connection)
	{
	local was_accepted = /[ad]/ in c$history;

	if ( "r" in c$history && ! was_accepted )
		{
		one_sided$last_answer = network_time();
		count_failed(c$id, c$start_time);
		}
	else if ( /[DF]/ in c$history || ( was_accepted && "A" in c$history ) )
		count_success(c$id);
	else if ( ! was_accepted )
		count_doubtful(c$id, c$start_time, unseen);
	}

# *id* and *history* have the sender as their originator.
function examine_without_syn(c: connection, id: conn_id, history: string,
    sender: endpoint)
	{
	if ( history == late_ack && has_failed(id$orig_h, id$resp_h, id$resp_p) )
		count_success(id);
	else if ( history == null_probe && sender$num_pkts > 0 && sender$size == 0 )
		count_failed(id, c$start_time);
	else if ( history == lone_packets
	    && ! c?$muster_fin_probe
	    && ! goes_to_client(id)
	    && ( "r" in history || ! is_one_sided() )
	    && ! has_had_contact(id) )
		count_doubtful(id, c$start_time, stray);
	}

function examine_other_attempt(c: connection)
	{
	local history = c$history;

	if ( history == half_open || ( history == aborted && is_inbound(c$id) ) )
		count_marked(c$id, Muster::Failure($ts=c$start_time, $answered=T));
	else if ( history == unseen_reply )
		examine_unseen_reply(c);
	else if ( history == flipped )
		examine_without_syn(c, reversed(c$id), swap_case(history[1:]), c$resp);
	else
		examine_without_syn(c, c$id, history, c$orig);
	}

# Before the connection is logged.
event connection_state_remove(c: connection) &priority=-4 &group="Muster::scans"
	{
	if ( c$history != failed_syn )
		{
		if ( c$history == other_attempt
		    && c$id$proto == IPPROTO_TCP
		    && ! c?$muster_sender )
			examine_other_attempt(c);

		return;
		}

	local id = c$id;

	if ( c?$muster_sender
	    || ( uplink_is_silent && "r" !in c$history && is_in_outage(id) ) )
		return;

	# An FTP server calls back from port 20, also to clients that it cannot reach.
	if ( id$orig_p == 20/tcp && id$resp_p >= 1024/tcp )
		count_doubtful(id, c$start_time, often_fails);
	else if ( hook Muster::scan_policy(id$orig_h, id$resp_h, id$resp_p) )
		{
		local counted = Muster::count_probe("scans", id, c$start_time);

		if ( counted == Muster::COUNTED_AS_REPORTED )
			counted_uid = c$uid;
		else if ( counted == Muster::COUNTED_AS_NEW && "r" !in c$history )
			schedule late_ack_patience { syn_aged(id) };
		}
	}

# A late FIN has the ACK flag and a probe has not. Nor does a closing connection
# send its header in fragments.
function is_bare_fin(id: conn_id): bool
	{
	local flags = Muster::Runtime::number_at(Muster::Runtime::transport_bytes(id), 13, 1);

	return ( flags & ( TH_SYN | TH_RST | TH_ACK ) ) == 0;
	}

event conn_weird(name: string, c: connection, addl: string, source: string)
    &group="Muster::scans"
	{
	if ( name != "spontaneous_FIN" || c?$muster_sender )
		return;

	local id = c$history[0] == "^" ? reversed(c$id) : c$id;

	if ( c$history == /W?F|\^w?f/ && is_bare_fin(id) )
		{
		c$muster_fin_probe = T;
		count_failed(id, c$start_time);
		}
	}
