##! Takes what workers find out about web proxies to the manager, which raises a
##! notice a day for each proxy. A report that is lost is made again within the hour.

@load ./main

module Muster::Clients;

redef record Muster::Delivery::Report += {
	unseen_connections: count &default=0;
	unseen_example: conn_id &optional;
};

global proxy_found: event(note: Notice::Type, proxy: addr, server: addr)
    &is_used;

# Anyone can send these headers, so there is a cap for each type of notice.
const max_notices_a_day = 10;

function report_proxy(note: Notice::Type, id: conn_id) &is_used
	{
	if ( Muster::Runtime::is_manager )
		event Muster::Clients::proxy_found(note, id$orig_h, id$resp_h);
	else
		Cluster::publish(Cluster::node_topic(Muster::Runtime::manager), proxy_found,
		    note, id$orig_h, id$resp_h);
	}

@if ( Muster::Runtime::is_manager )
event proxy_found(note: Notice::Type, proxy: addr, server: addr)
    &group="Muster::remote"
	{
	if ( Muster::State::take_turn(cat("Muster/proxies/", note),
	    Muster::Runtime::timestamp(), max_notices_a_day, 1day, cat(proxy)) == 0 )
		return;

	local form = note == Muster::Unlisted_Proxy ? "%s forwards requests for many clients to %s, and is blamed for them all; if it is your proxy or CDN, add it to Muster::trusted_proxies"
	    : "%s talks to %s with the PROXY protocol, so Zeek sees none of those requests; have it send X-Forwarded-For instead";

	Muster::Delivery::raise_notice(Notice::Info($note=note, $src=proxy,
	    $dst=server, $msg=fmt(form, proxy, server in 0.0.0.0/8 ?
	    "the server of an access log" : cat(server))));
	}

hook Muster::Delivery::checking_node(report: Muster::Delivery::Report)
	{
	if ( ! report?$unseen_example )
		return;

	local id = report$unseen_example;

	Muster::Delivery::report_fault(Notice::Info($note=Muster::Unseen_Connections,
	    $id=id, $n=report$unseen_connections, $sub=report$ledger$node,
	    $msg=fmt("%s sees none of the requests on %d of a proxy's connections, such as from %s to %s:%s. They were open before it started, or Zeek has lost track of them; reload that proxy after each deploy, or limit the age of its connections",
	    report$ledger$node, report$unseen_connections, id$orig_h,
	    addr_to_uri(id$resp_h), id$resp_p)), 1min);
	}
@endif
