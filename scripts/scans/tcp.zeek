##! On workers: tells failed TCP attempts from successes, and both from the stray
##! packets that may be either. It goes by the letters of a connection's history.

@load ./attempts
@load ./late-acks

module Muster::Scans;

redef record connection += {
	# Set if the connection gave its source a new success, or was a FIN probe.
	muster_counted: bool &optional;
};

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

const other_attempt = half_open | aborted | unseen_reply | lone_packets |
    null_probe | flipped | late_ack;

# Unlike connection_established, this does not fire for half-open probes, and
# does fire when only the client's packets are captured.
event connection_first_ACK(c: connection)
	{
	if ( c?$muster_sender )
		return;

	if ( c$resp$state == TCP_INACTIVE )
		one_sidedness = min_count(one_sidedness + 1, 2 * one_sided_from);
	else if ( c$resp$state != TCP_RESET || "h" in c$history )
		{
		if ( record_success(c$id) )
			c$muster_counted = T;

		learn_service(c$id$resp_h, c$id$resp_p);

		if ( one_sidedness > 0 )
			--one_sidedness;
		}
	}

function examine_answered(c: connection)
	{
	local id = c$id;

	# Local load balancers check their servers by connecting and resetting.
	if ( c?$muster_counted
	    && id$orig_h !in Site::local_nets
	    && id$resp_h in Site::local_nets )
		retract_success(id$orig_h, id$resp_h, id$resp_p);
	else if ( c$history == aborted )
		return;

	record_failure(id, c$start_time, ANSWERED);
	}

function examine_unseen_reply(c: connection)
	{
	local was_accepted = /[ad]/ in c$history;

	if ( "r" in c$history && ! was_accepted )
		record_failure(c$id, c$start_time, FAILED);
	else if ( /[DF]/ in c$history || ( was_accepted && "A" in c$history ) )
		record_success(c$id);
	else if ( ! was_accepted )
		record_failure(c$id, c$start_time, UNSEEN_REPLY);
	}

# *id* and *history* have the sender as their originator.
function examine_without_syn(c: connection, id: conn_id, history: string,
    sender: endpoint)
	{
	if ( history == late_ack && has_failed(id) )
		record_success(id);
	else if ( history == null_probe && sender$num_pkts > 0 && sender$size == 0 )
		record_failure(id, c$start_time, FAILED);
	else if ( history == lone_packets
	    && ! c?$muster_counted
	    && ( "r" in history || one_sidedness < one_sided_from ) )
		record_stray(id, c$start_time);
	}

function examine_other_attempt(c: connection)
	{
	local history = c$history;

	if ( history == half_open || history == aborted )
		examine_answered(c);
	else if ( history == unseen_reply )
		examine_unseen_reply(c);
	else if ( history == flipped )
		examine_without_syn(c, reversed(c$id), swap_case(history[1:]), c$resp);
	else
		examine_without_syn(c, c$id, history, c$orig);
	}

event connection_state_remove(c: connection) &priority=-10
	{
	if ( c?$muster_sender )
		return;

	# An FTP server calls back from port 20, also to clients that it cannot reach.
	if ( c$history == failed_syn )
		record_failure(c$id, c$start_time, c$id$orig_p == 20/tcp && c$id$resp_p >=
		    1024/tcp ? EXPECTED : FAILED);
	else if ( c$history == other_attempt && c$id$proto == IPPROTO_TCP )
		examine_other_attempt(c);
	}

# A late FIN has the ACK flag and a probe has not. Nor does a closing connection
# send its header in fragments.
function is_bare_fin(id: conn_id): bool
	{
	local flags = Muster::Runtime::number_at(Muster::Runtime::transport_bytes(id), 13, 1);

	return ( flags & ( TH_SYN | TH_RST | TH_ACK ) ) == 0;
	}

event conn_weird(name: string, c: connection, addl: string, source: string)
	{
	if ( name != "spontaneous_FIN" || c?$muster_sender )
		return;

	local id = c$history[0] == "^" ? reversed(c$id) : c$id;

	if ( c$history == /W?F|\^w?f/ && is_bare_fin(id) )
		{
		c$muster_counted = T;
		record_failure(id, c$start_time, FAILED);
		}
	}
