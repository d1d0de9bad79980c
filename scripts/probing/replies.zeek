##! On workers: counts each client's successes and misses.

@load ./weights

module Muster::Probing;

const miss_statuses = set(400, 403, 404, 405, 410);
const redirect_statuses = set(301, 302, 303, 307, 308);
const max_path = 512;
const max_example = 128;

# Zeek has unescaped the URI, so a "?" that dot segments follow may have been a part of the path.
function path_of(uri: string): string
	{
	local parts = split_string1(uri, /\?/);

	if ( |parts| == 1 || /^[^=]*(\.\.|%)/ !in parts[1] )
		return parts[0];

	local longest = "";

	for ( path in Muster::URLs::read_target(subst_string(uri, "?",
	    "%3f"))["path"] )
		if ( |path| > |longest| )
			longest = path;

	return longest;
	}

function take_miss(c: connection, client: addr)
	{
	local info = c$http;

	# A request that a rule has caught is reported already.
	if ( info?$muster_matched
	    || info$method == "CONNECT"
	    || client in Muster::trusted_proxies )
		return;

	local uri = path_of(info$uri[:max_path]);
	local path = to_lower(uri);
	local alarm = Muster::Clients::alarm_for_request(Muster::Web_Probing, c, info);

	alarm$uri = uri[:max_example];
	Muster::count_attempt("probing", alarm, identity_of(info, path), weight_of(
	    info, path));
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
		Muster::count_success("probing", client, info$uri);
	# Outbound, the redirects to HTTPS of all the hosts behind one address would add up.
	else if ( code in miss_statuses
	    || ( code in redirect_statuses && info$id$resp_h in Site::local_nets ) )
		take_miss(c, client);
	}

event zeek_init() &priority=100
	{
	Muster::Runtime::follow_options(vector("Muster::detect_urls",
	    "Muster::detect_web_probing"), function()
		{
		Muster::Runtime::switch_events("Muster::probing", Muster::detect_urls
		    && Muster::detect_web_probing);
		});
	}
