##! On workers: finds busy proxies that are not trusted.

@load ./health

module Muster::Clients;

export {
	## Call it for a successful request that has http.log's *proxied*.
	global count_forwarded: function(info: HTTP::Info);
}

const busy_clients = 20;
const max_peers = 2000;

# By peer: the hashes of the different clients that it has named.
global named_by: table[addr] of set[count] &create_expire=1hr;

function is_busy_proxy(peer: addr): bool
	{
	return peer in named_by && |named_by[peer]| >= busy_clients;
	}

function count_forwarded(info: HTTP::Info)
	{
	local peer = info$id$orig_h;

	if ( peer in Muster::trusted_proxies )
		return;

	if ( peer in named_by ? |named_by[peer]| >= busy_clients : ( |named_by| >=
	    max_peers || info$id$resp_h !in Site::local_nets ) )
		return;

	for ( header in info$proxied )
		if ( /^(X-FORWARDED-FOR|FORWARDED) / in header )
			{
			if ( peer !in named_by )
				named_by[peer] = set();

			add named_by[peer][fnv1a32(header)];

			if ( |named_by[peer]| == busy_clients )
				report_proxy(Muster::Unlisted_Proxy, info$id);

			return;
			}
	}
