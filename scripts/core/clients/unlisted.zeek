##! Finds busy proxies that are not trusted.

@load ./health
@load ./tunnels

module Muster::Clients;

export {
	redef record HTTP::Info += {
		## The most that a line of a log proves, if that is less than a handshake.
		muster_evidence: string &optional;
	};

	## Returns: True for one of the site's own servers, which that of an access log always is.
	global is_local_server: function(request: HTTP::Info): bool;

	## Call it at the reply to a request that has *proxied* headers.
	global look_for_unlisted: function(request: HTTP::Info);
}

const busy_clients = 20;
const max_peers = 2000;

# By peer: the hashes of the different clients that it has named.
global named_by: table[addr] of set[count] &create_expire=1hr
    &default_insert=set();

function is_local_server(request: HTTP::Info): bool
	{
	return request$id$resp_h in Site::local_nets
	    || request$id$resp_h in 0.0.0.0/8;
	}

function is_busy_proxy(peer: addr): bool
	{
	return peer in named_by && |named_by[peer]| >= busy_clients;
	}

# Empty unless an untrusted peer has named a client to a local server.
function unlisted_header(request: HTTP::Info): string
	{
	if ( request?$proxied
	    && request$id$orig_h !in Muster::trusted_proxies
	    && is_local_server(request) )
		for ( header in request$proxied )
			if ( /^(X-FORWARDED-FOR|FORWARDED) / in header )
				return header;

	return "";
	}

function look_for_unlisted(request: HTTP::Info)
	{
	local peer = request$id$orig_h;

	if ( request$status_code != 200
	    || request?$muster_evidence
	    || is_busy_proxy(peer)
	    || ( peer !in named_by && |named_by| >= max_peers )
	    || unlisted_header(request) == "" )
		return;

	add named_by[peer][fnv1a32(unlisted_header(request))];

	if ( is_busy_proxy(peer) )
		report_proxy(Muster::Unlisted_Proxy, request$id);
	}
