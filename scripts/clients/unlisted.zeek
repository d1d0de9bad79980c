##! On workers: finds busy proxies that are not trusted.

@load ./health
@load ./tunnels

module Muster::Clients;

redef record HTTP::Info += {
	# The hash of the client that an untrusted peer has named.
	muster_unlisted: count &optional;
};

const busy_clients = 20;
const max_peers = 2000;

# By peer: the hashes of the different clients that it has named.
global named_by: table[addr] of set[count] &create_expire=1hr;

function is_busy_proxy(peer: addr): bool
	{
	return peer in named_by && |named_by[peer]| >= busy_clients;
	}

# Replies are looked at only while such requests keep coming.
const unlisted_events = "Muster::unlisted";
global watched_until = Muster::Runtime::time_zero;

# Call it for a header in which an untrusted peer names a client.
function watch_unlisted(info: HTTP::Info, header: string)
	{
	if ( info?$muster_unlisted || info$id$resp_h !in Site::local_nets )
		return;

	if ( watched_until == Muster::Runtime::time_zero )
		enable_event_group(unlisted_events);

	watched_until = network_time() + 10min;
	info$muster_unlisted = fnv1a32(header);
	}

event http_reply(c: connection, version: string, code: count, reason: string)
    &group="Muster::unlisted"
	{
	if ( ! c$http?$muster_unlisted || code != 200 || c?$muster_sender )
		return;

	local peer = c$id$orig_h;

	if ( peer !in named_by && |named_by| < max_peers )
		named_by[peer] = set();

	if ( peer !in named_by || is_busy_proxy(peer) )
		return;

	add named_by[peer][c$http$muster_unlisted];

	if ( is_busy_proxy(peer) )
		report_proxy(Muster::Unlisted_Proxy, c$id);
	}

hook Muster::Runtime::expire()
	{
	if ( watched_until == Muster::Runtime::time_zero
	    || network_time() < watched_until )
		return;

	watched_until = Muster::Runtime::time_zero;
	disable_event_group(unlisted_events);
	}

event zeek_init()
	{
	disable_event_group(unlisted_events);
	}
