##! On workers: the connections that make up nearly all traffic. Each costs a few statements.
##! Keeping them in a list for later would cost more, since it scatters Zeek's memory.

@load ./unusual

module Muster::Scans;

export {
	## The latest connection that was counted as a reported scanner's failed SYN.
	global counted_uid = "";
}

# Unlike connection_established, this does not fire for half-open probes, and
# does fire when only the client's packets are captured.
event connection_first_ACK(c: connection) &group="Muster::scans"
	{
	if ( "h" in c$history && ! c?$muster_sender )
		Muster::count_reached(probes, c$id, two_sided_at = c$start_time);
	else if ( c$resp$state == TCP_INACTIVE )
		saw_one_side(c);
	}

# Before the connection is logged. A port that only scanners have found is no service, so a
# service is learned only here, where it is known how the connection has ended.
event connection_state_remove(c: connection) &priority=-4 &group="Muster::scans"
	{
	if ( c$history == "Dd"
	    && c$id$resp_p < 1024/udp
	    && c$id$resp_h !in Site::local_nets
	    && ! c?$muster_sender )
		Muster::count_reached(probes, c$id, c$start_time);
	else if ( c$history == failed_syn
	    && c$id$orig_p != 20/tcp
	    && ! c?$muster_sender
	    && hook Muster::scan_policy(c$id$orig_h, c$id$resp_h, c$id$resp_p) )
		counted_uid = Muster::count_probe(probes, c$id, c$start_time) ? c$uid : "";
	else if ( c$history != used
	    || ( c$id$resp_h in Site::local_nets && ! c?$muster_sender && ++Muster::Counting::connections > 0 && [c$id$resp_h, c$id$resp_p] !in Muster::Counting::told ) )
		examine(c);
	}
