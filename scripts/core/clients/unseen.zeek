##! On workers: finds the connections on which a proxy sends requests that Zeek does not
##! parse. Zeek skips any whose handshake it missed, and the rest of one that confused it.
##! A proxy may keep them for days.

@load ./framing
@load ./health

module Muster::Clients;

redef record connection += {
	# It uses the PROXY protocol, which has a notice of its own.
	muster_has_proxy_header: bool &optional;
};

# By uid.
global unseen: table[string] of conn_id;
const max_unseen = 10000;

# A connection is looked at for this many of its client's packets.
global packets_left: table[string] of count;
const packets_to_read = 20;

const request_line = /^[A-Z]{3,10} [^ \r\n]+ HTTP\/1\.[01]\r\n/;
const forwarding_header = /\n(x-forwarded-for|forwarded):/i;

hook forget_connection(c: connection)
	{
	delete unseen[c$uid];
	delete packets_left[c$uid];
	}

function watch_packets(c: connection)
	{
	if ( ( c$id$orig_h !in Muster::trusted_proxies && ( c$id$orig_h !in
	    Site::local_nets || c$id$resp_h !in Site::local_nets ) )
	    || c?$muster_sender
	    || c$uid in packets_left
	    || |unseen| + |packets_left| >= max_unseen )
		return;

	packets_left[c$uid] = packets_to_read;
	Conn::register_removal_hook(c, forget_connection);
	set_current_conn_packets_threshold(c$id, c$orig$num_pkts + 1, T);
	}

event conn_packets_threshold_crossed(c: connection, threshold: count,
    is_orig: bool)
	{
	if ( ! is_orig || c$uid !in packets_left || c?$muster_has_proxy_header )
		return;

	local payload = Muster::Runtime::tcp_payload(c$id);

	if ( request_line in payload
	    && ( c$id$orig_h in Muster::trusted_proxies || forwarding_header in payload ) )
		unseen[c$uid] = c$id;
	else if ( --packets_left[c$uid] > 0 )
		{
		set_current_conn_packets_threshold(c$id, c$orig$num_pkts + 1, T);
		return;
		}

	delete packets_left[c$uid];
	}

event partial_connection(c: connection)
	{
	watch_packets(c);
	}

event analyzer_violation_info(atype: AllAnalyzers::Tag,
    info: AnalyzerViolationInfo) &group="Muster::forwarding"
	{
	if ( atype == Analyzer::ANALYZER_HTTP
	    && info?$c
	    && connection_exists(info$c$id) )
		watch_packets(info$c);
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unseen_connections = |unseen|;

	for ( _, id in unseen )
		{
		report$unseen_example = id;
		break;
		}
	}
