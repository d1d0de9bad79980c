##! Finds busy proxies that are not trusted.

@load ./health
@load ./tunnels

module Muster::Clients;

export {
	## Returns: True for one of the site's own servers, which that of an access log always is.
	global is_local_server: function(request: HTTP::Info): bool;
}

redef record HTTP::Info += {
	# The hash of the client that an untrusted peer has named.
	muster_unlisted: count &optional;
};

const busy_clients = 20;
const max_peers = 2000;

# By peer: the hashes of the different clients that it has named.
global named_by: table[addr] of set[count] &create_expire=1hr;

function is_local_server(request: HTTP::Info): bool
	{
	return request$id$resp_h in Site::local_nets
	    || request$id$resp_h in 0.0.0.0/8;
	}

function is_busy_proxy(peer: addr): bool
	{
	return peer in named_by && |named_by[peer]| >= busy_clients;
	}

# Call it for a header in which an untrusted peer names a client. Replies are looked at from then on.
function watch_unlisted(info: HTTP::Info, header: string)
	{
	if ( info?$muster_unlisted || ! is_local_server(info) )
		return;

	enable_event_group("Muster::unlisted");
	info$muster_unlisted = fnv1a32(header);
	}

function count_unlisted(info: HTTP::Info)
	{
	local peer = info$id$orig_h;

	if ( peer !in named_by && |named_by| < max_peers )
		named_by[peer] = set();

	if ( peer !in named_by || is_busy_proxy(peer) )
		return;

	add named_by[peer][info$muster_unlisted];

	if ( is_busy_proxy(peer) )
		report_proxy(Muster::Unlisted_Proxy, info$id);
	}

event http_reply(c: connection, version: string, code: count, reason: string)
    &group="Muster::unlisted"
	{
	if ( c$http?$muster_unlisted && code == 200 && ! c?$muster_sender )
		count_unlisted(c$http);
	}

event zeek_init()
	{
	disable_event_group("Muster::unlisted");
	}
