##! On workers: finds HTTP behind a PROXY protocol header. Zeek's analyzer gives up at
##! that header, and no script can start it further into the connection.

@load ./health
@load ./unseen
@load-sigs ./proxy-protocol.sig

module Muster::Clients;

global reported_lately: set[addr] &create_expire=1hr;

function uses_proxy_protocol(state: signature_state, data: string): bool
    &is_used
	{
	local id = state$conn$id;

	state$conn$muster_has_proxy_header = T;

	# A stranger's header is a probe, and says nothing about the site.
	if ( id$orig_h !in reported_lately
	    && ! state$conn?$muster_sender
	    && |reported_lately| < 1000
	    && ( id$orig_h in Muster::trusted_proxies || id$orig_h in Site::local_nets ) )
		{
		add reported_lately[id$orig_h];
		report_proxy(Muster::Unseen_Proxy_Protocol, id);
		}

	return F;
	}
