##! On workers: Zeek takes what follows a slow server's SYN-ACK for a new connection.
##! Where the SYN-ACK is not captured, the client's ACK is the only sign of success.
##! Such a connection is found when it ends, or by its id when a proxy asks.

@load ./attempts

module Muster::Scans;

# A closed port answers a forged one with a bare RST.
const late_ack = /[AD][^r]*/ | /[AD].*[ad].*/;

hook answering_for(key: addr, answer: Answer)
	{
	for ( _, probe in probes_of(key) )
		{
		if ( probe$outcome != FAILED )
			next;

		local id = conn_id($orig_h=probe$src, $orig_p=probe$from, $resp_h=probe$dst,
		    $resp_p=probe$p, $proto=IPPROTO_TCP, $ctx=probe$ctx);

		if ( is_tcp_port(probe$p)
		    && connection_exists(id)
		    && lookup_connection(id)$history == late_ack )
			remember_success(key, probe$dst, probe$p);
		}
	}
