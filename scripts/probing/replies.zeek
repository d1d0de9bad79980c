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

function is_exempt(client: addr, id: conn_id): bool
	{
	return Muster::Files::is_exempt(client, id$resp_h, id$resp_p, "probing", "")
	    || Muster::Files::is_exempt(client, id$resp_h, id$resp_p, "urls", "");
	}

function take_miss(info: HTTP::Info, client: addr)
	{
	local id = info$id;

	# A request that a rule has caught is reported already.
	if ( ! Muster::detect_web_probing
	    || ! Muster::detect_urls
	    || info?$muster_matched
	    || info$method == "CONNECT"
	    || client in Muster::trusted_proxies
	    || is_exempt(client, id) )
		return;

	local uri = split_string1(info$uri[:max_path], /\?/)[0];
	local path = to_lower(uri);
	local miss = Miss($ts=info$ts, $client=client, $server=id$resp_h, $p=id$resp_p,
	    $path=identity_of(info, path), $weight=weight_of(info, path),
	    $uri=uri[:max_example]);

	if ( client != id$orig_h )
		miss$proxy = id$orig_h;

	hook miss_seen(miss);
	}

# After the URL detector has judged the request.
event http_reply(c: connection, version: string, code: count, reason: string)
    &priority=-1
	{
	local info = c$http;

	if ( ! info?$uri )
		return;

	local client = |Muster::trusted_proxies| == 0 ? info$id$orig_h :
	    Muster::Clients::client_of(info);

	if ( code / 100 == 2 || code == 304 )
		{
		local key = |client| == 32 ? client : Muster::Runtime::source_key(client);

		successes[key] = ( successes[key] + one_success ) | ( 1 << ( fnv1a32(info$uri) %
		    uri_bits ) );
		}
	# Outbound, the redirects to HTTPS of all the hosts behind one address would add up.
	else if ( code in miss_statuses
	    || ( code in redirect_statuses && info$id$resp_h in Site::local_nets ) )
		take_miss(info, client);
	}

hook Muster::Runtime::tick()
	{
	if ( |successes| >= max_clients
	    || Muster::Runtime::now() - successes_since >= Muster::web_probing_window )
		rotate_successes();
	}
