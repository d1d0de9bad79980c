##! On workers: counts each client's successes and misses.

@load ./counter
@load ./weights

module Muster::Probing;

const miss_statuses = set(400, 403, 404, 405, 410, 421, 429, 444);

# As nginx logs a request that it has hung up on.
const hung_up = 444;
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

function take_miss(c: connection, info: HTTP::Info, status: count)
	{
	local client = Muster::Clients::requester(info);

	if ( info$method == "CONNECT" || client in Muster::trusted_proxies )
		return;

	local uri = path_of(info$uri[:max_path]);
	local path = to_lower(uri);
	local weight = weight_of(info, path, status);

	# A request that a rule has caught is reported already.
	if ( info?$muster_matched || weight == 0 )
		return;

	if ( weight >= 0.5 && |guessing| < max_guessing )
		add guessing[client];

	local alarm = Muster::Clients::alarm_for_request(Muster::Web_Probing, c, info);

	alarm$uri = uri[:max_example];
	Muster::count_attempt("probing", alarm, weight >= telling_weight ? telling +
	    gsub(path[:max_example], /[^!#-\[\]-~]/, "_") : identity_of(info,
	    path, status), weight);
	}

function take_reply(c: connection, info: HTTP::Info, code: count)
	{
	local server = info$id$resp_h;

	if ( code / 100 != 2 && code != 304 )
		{
		# Outbound, the redirects to HTTPS of all the hosts behind one address would add up.
		if ( code in miss_statuses
		    || ( code in redirect_statuses && info$method != "POST" && Muster::Clients::is_local_server(info) ) )
			take_miss(c, info, code);

		return;
		}

	local client = |Muster::trusted_proxies| == 0 ? info$id$orig_h :
	    Muster::Clients::requester(info);
	local item = info$uri;

	if ( client in guessing )
		{
		local path = split_string1(item[:max_example], /\?/)[0];

		if ( ! info?$referrer
		    && path != front_page
		    && to_lower(path) !in site_of(server)$pages )
			item = found + gsub(path, /[^!#-\[\]-~]/, "_");
		}
	else if ( server in sites ? ( |sites[server]$pages| < max_pages_per_site ? item !in
	    sites[server]$pages :
	    /\.(php|asp|jsp|cgi|pl|sh|cfm|do|action)|cgi-bin|wp-includes/ in
	    item ) : Muster::Clients::is_local_server(info) )
		learn_page(server, item);

	Muster::count_success("probing", client, item);
	}

# After the URL detector has judged the request.
event http_reply(c: connection, version: string, code: count, reason: string)
    &priority=-1 &group="Muster::probing"
	{
	if ( c$http?$uri && ! c?$muster_sender )
		take_reply(c, c$http, code);
	}

hook Muster::Clients::request_logged(c: connection, target: string) &priority=-1
	{
	if ( Muster::detect_urls && Muster::detect_web_probing )
		take_reply(c, c$http, c$http$status_code);
	}

# The server was the first to close, and sent nothing.
event http_stats(c: connection, stats: http_stats_rec) &group="Muster::probing"
	{
	if ( stats$num_replies == 0
	    && c?$http
	    && c$http?$uri
	    && c$resp$size == 0
	    && /^Sh[^FR]*D[^FR]*[fr]/ in c$history
	    && ! c?$muster_sender )
		take_miss(c, c$http, hung_up);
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
