##! On workers: counts each client's successes, and passes on its misses.

@load ./weights

@if ( Muster::Runtime::clustered )
@load ./routing
@endif

module Muster::Probing;

# By client. The older table is dropped when the newer is full, or a window old.
global successes: table[addr] of count &default=0;
global older_successes: table[addr] of count &default=0;
global successes_since = Muster::Runtime::time_zero;
const max_clients = 100000;

const miss_statuses = set(400, 403, 404, 405, 410);
const redirect_statuses = set(301, 302, 303, 307, 308);
const max_path = 512;
const max_example = 128;

function rotate_successes()
	{
	older_successes = successes;
	successes = table() &default=0;
	successes_since = Muster::Runtime::now();
	}

hook reading_successes(client: addr, found: table[addr] of count)
	{
	found[client] = merge_successes(successes[client], older_successes[client]);
	}

function take_miss(c: connection, client: addr)
	{
	local info = c$http;
	local id = info$id;

	# A request that a rule has caught is reported already.
	if ( info?$muster_matched
	    || info$method == "CONNECT"
	    || client in Muster::trusted_proxies
	    || Muster::Files::is_exempt(client, id$resp_h, id$resp_p, "probing", "") )
		return;

	local uri = split_string1(info$uri[:max_path], /\?/)[0];
	local path = to_lower(uri);
	local miss = Miss($ts=info$ts, $client=client, $server=id$resp_h, $p=id$resp_p,
	    $path=identity_of(info, path), $weight=weight_of(info, path),
	    $uri=uri[:max_example], $evidence=Muster::Clients::evidence_of(c,
	    info));

	if ( client != id$orig_h )
		miss$proxy = id$orig_h;

	hook miss_seen(miss);
	}

# After the URL detector has judged the request.
event http_reply(c: connection, version: string, code: count, reason: string)
    &priority=-1 &group="Muster::probing"
	{
	local info = c$http;

	if ( ! info?$uri || c?$muster_sender )
		return;

	local client = |Muster::trusted_proxies| == 0 ? info$id$orig_h :
	    Muster::Clients::requester(info);

	if ( code / 100 == 2 || code == 304 )
		{
		local key = |client| == 32 ? client : Muster::Runtime::source_key(client);

		successes[key] = ( successes[key] + one_success ) | ( 1 << ( fnv1a32(info$uri) %
		    uri_bits ) );
		}
	# Outbound, the redirects to HTTPS of all the hosts behind one address would add up.
	else if ( code in miss_statuses
	    || ( code in redirect_statuses && info$id$resp_h in Site::local_nets ) )
		take_miss(c, client);
	}

hook Muster::Runtime::tick()
	{
	if ( |successes| >= max_clients
	    || Muster::Runtime::now() - successes_since >= Muster::web_probing_window )
		rotate_successes();
	}

function switch_changed(name: string, on: bool): bool
	{
	Muster::Runtime::switch_events("Muster::probing", on
	    && ( name == "Muster::detect_urls" ? Muster::detect_web_probing : Muster::detect_urls ));
	return on;
	}

event zeek_init() &priority=100
	{
	switch_changed("Muster::detect_urls", Muster::detect_urls);
	Option::set_change_handler("Muster::detect_urls", switch_changed);
	Option::set_change_handler("Muster::detect_web_probing", switch_changed);
	}
