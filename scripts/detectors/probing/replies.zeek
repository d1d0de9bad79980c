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

function plain(path: string): string
	{
	return gsub(path[:max_example], /[^!#-\[\]-~]/, "_");
	}

# Only the path of a find is kept, and of any other success a hash.
function take_success(info: HTTP::Info)
	{
	local client = Muster::Clients::requester(info);
	local path = client in guessing && ! info?$referrer ? split_string1(info$uri[:
	    max_example], /\?/)[0] : "/";

	Muster::count_success("probing", client, path != front_page && to_lower(path) !in
	    site_of(info$id$resp_h)$pages ? found + plain(path) : cat(fnv1a32(
	    info$uri)), [::], 0/unknown, info$ts);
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
		{
		add guessing[client];
		Muster::Web::suspect(client);
		}

	local alarm = Muster::Clients::alarm_for_request(Muster::Web_Probing, c, info,
	    weight < 0.5);

	alarm$uri = uri[:max_example];

	local miss = Muster::count_attempt("probing", alarm, identity_of(info, path,
	    status), weight);

	if ( weight >= strong_weight )
		miss$path = plain(path);
	}

hook Muster::Web::reply_seen(c: connection, code: count)
    &group="Muster::probing"
	{
	local info = c$http;

	if ( ! info?$uri || c?$muster_sender )
		return;

	# Outbound, the redirects to HTTPS of all the hosts behind one address would add up.
	if ( code in miss_statuses
	    || ( code in redirect_statuses && info$method != "POST" && ! info?$referrer && Muster::Clients::is_local_server(info) ) )
		take_miss(c, info, code);
	else if ( code / 100 == 2 || code == 304 )
		take_success(info);
	}

hook Muster::Web::page_sampled(info: HTTP::Info) &group="Muster::probing"
	{
	if ( ( |Muster::trusted_proxies| == 0 ? info$id$orig_h :
	    Muster::Clients::requester(info) ) !in guessing
	    && ( info$id$resp_h in sites || |sites| < max_sites ) )
		learn_page(sites[info$id$resp_h], to_lower(split_string1(info$uri[:200],
		    /\?/)[0]));
	}

# The server was the first to close, and sent nothing.
hook HTTP::finalize_http(c: connection) &group="Muster::probing"
	{
	if ( c$resp$size == 0
	    && c?$http
	    && c$http?$uri
	    && /^Sh[^FR]*D[^FR]*[fr]/ in c$history
	    && ! c?$muster_sender )
		take_miss(c, c$http, hung_up);
	}
