##! On workers: Zeek makes one connection of all SCTP between two hosts, and knows
##! no ports. So its packets are read one by one, until an association is set up.

@load ./attempts

module Muster::Scans;

const sctp = 132;

const init_chunk = 1;
const cookie_echo_chunk = 10;

# Beyond these, a host pair's packets are read only for as long as they are probes.
const sctp_packets_read = 10;

function examine_sctp(c: connection, packets: count)
	{
	local header = Muster::Runtime::transport_bytes(c$id);
	local chunk = Muster::Runtime::number_at(header, 12, 1);
	local id = copy(c$id);

	id$orig_p = count_to_port(Muster::Runtime::number_at(header, 0, 2),
	    unknown_transport);
	id$resp_p = count_to_port(Muster::Runtime::number_at(header, 2, 2),
	    unknown_transport);

	if ( chunk == cookie_echo_chunk
	    && has_failed(id$orig_h, id$resp_h, id$resp_p) )
		count_success(id);
	else if ( chunk == init_chunk || chunk == cookie_echo_chunk )
		count_failed(id, network_time());
	else if ( packets >= sctp_packets_read )
		return;

	set_current_conn_packets_threshold(c$id, packets + 1, T);
	}

event conn_packets_threshold_crossed(c: connection, threshold: count,
    is_orig: bool) &group="Muster::scans"
	{
	if ( c$id$proto == sctp && is_orig )
		examine_sctp(c, threshold);
	}
