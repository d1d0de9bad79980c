##! On workers: Zeek takes what follows a slow server's SYN-ACK for a new connection.
##! Where the SYN-ACK is not captured, the client's ACK is the only sign of success.
##! Such a connection is found when it ends, or by its id when a proxy asks.

@load ./attempts

module Muster::Scans;

const late_ack = /[AD].*/;

function take_late_ack(id: conn_id)
	{
	local key = Muster::Runtime::source_key(id$orig_h);

	if ( |failure_at(key, id$resp_h, id$resp_p)| > 0 )
		remember_success(key, id$resp_h, id$resp_p);
	}

hook answering_for(key: addr)
	{
	for ( _, probe in probes_of(key) )
		{
		if ( ! probe?$client_port )
			next;

		local id = conn_id($orig_h=probe$src, $orig_p=probe$client_port,
		    $resp_h=probe$dst, $resp_p=probe$p, $proto=IPPROTO_TCP,
		    $ctx=probe$ctx);

		if ( connection_exists(id) && lookup_connection(id)$history == late_ack )
			remember_success(key, probe$dst, probe$p);
		}
	}
