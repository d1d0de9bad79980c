##! Keeps the headers of a request that tell who is behind it.

@load ../web/watch
@load ./hops
@load ./unlisted

module Muster::Clients;

redef record HTTP::Info += {
	# The signs of a browser, and a trusted proxy's headers, by name. http.log's "proxied"
	# will not do, since it loses the order of the lines.
	muster_headers: table[string] of string &default=table();
	# Set when the head of a trusted proxy's request has ended: the client that it names.
	muster_client: addr &optional;
};

export {
	redef record HTTP::Info += {
		## The first Host header. Zeek's own field takes those in the body too.
		muster_host: string &optional;
		## Set for a line of an access log: its file.
		muster_log: string &optional;
		## The target as it was sent, for a line of a log and for a request that a rule has matched.
		muster_target: string &optional;
	};

	## Reads a log's headers, each like "NAME:value", as those of packets are read.
	global take_logged_headers: function(info: HTTP::Info, headers: vector of
	    string);
}

const max_header_length = 2048;
const browser_signs = set("ACCEPT", "ACCEPT-ENCODING", "ACCEPT-LANGUAGE",
    "SEC-FETCH-SITE", "ORIGIN");
const usual_headers = browser_signs | set("HOST", "FORWARDED",
    "X-FORWARDED-FOR");

global named_header = "";
global header_names: set[string];

# Their value always ends in a port, and an IPv6 address has no brackets.
const headers_with_port = set("CLOUDFRONT-VIEWER-ADDRESS");

const plain_address = /[1-9]|[1-9][0-9]|1[0-9][0-9]|2[0-4][0-9]|25[0-5]/ & /\./ &
    octet & /\./ & octet & /\./ & octet | /[23][0-9a-f]{3}(:[0-9a-f]{1,4}){7}|[23][0-9a-f]{3}(:[0-9a-f]{1,4}){0,3}:(:[0-9a-f]{1,4}){1,3}/;

function in_list(header: string, peer: addr): addr
	{
	# Most hold one plain address.
	if ( header == plain_address )
		return to_addr(header);

	return first_untrusted(split_string(header, /,/), peer);
	}

function named_client(info: HTTP::Info): addr
	{
	local peer = info$id$orig_h;
	local headers = info$muster_headers;

	if ( named_header in headers && named_header != "FORWARDED" )
		return in_list(named_header in headers_with_port ? sub(headers[named_header],
		    /:[0-9]+[ \t]*$/, "") : headers[named_header], peer);

	local by_forwarded = "FORWARDED" in headers ? first_untrusted(forwarded_hops(
	    headers["FORWARDED"]), peer) : peer;

	if ( named_header == "FORWARDED" || "X-FORWARDED-FOR" !in headers )
		return by_forwarded;

	local by_list = in_list(headers["X-FORWARDED-FOR"], peer);

	# A proxy passes on the header that it does not write, and naming the proxy harms nobody.
	return "FORWARDED" in headers && by_forwarded != by_list ? peer : by_list;
	}

function keep_header(info: HTTP::Info, name: string, value: string)
	{
	if ( name in browser_signs )
		info$muster_headers[name] = value;
	else if ( name == "HOST" )
		info$muster_host = info?$muster_host ? info$muster_host : value;
	else if ( info$id$orig_h in Muster::trusted_proxies && ! info?$muster_client )
		info$muster_headers[name] = ( name in info$muster_headers ?
		    info$muster_headers[name] + "," + value : value )[
		    -max_header_length :];
	else if ( info?$muster_log && name in usual_headers )
		info$proxied = set(name + " -> " + value);
	}

event http_header(c: connection, is_orig: bool, name: string, value: string)
    &group="Muster::watched"
	{
	if ( is_orig && name in header_names && c$http$muster_shows_browsers )
		keep_header(c$http, name, value);
	}

function take_logged_headers(info: HTTP::Info, headers: vector of string)
	{
	for ( _, header in headers )
		{
		local parts = split_string1(header, /:/);

		if ( parts[0] in header_names )
			keep_header(info, parts[0], parts[1]);
		}

	# If the log lacks the header that the proxies write, the others are the client's own words.
	if ( info$id$orig_h in Muster::trusted_proxies
	    && ( named_header in info$muster_headers || named_header in set("", "FORWARDED") ) )
		info$muster_client = named_client(info);
	}

function choose_headers()
	{
	local has_proxies = |Muster::trusted_proxies| > 0;

	named_header = to_upper(strip(Muster::client_header));
	header_names = has_proxies ? usual_headers | set(named_header,
	    "CONTENT-LENGTH", "TRANSFER-ENCODING") : usual_headers;
	Muster::Runtime::switch_events("Muster::forwarding", has_proxies);
	}

event zeek_init() &priority=100
	{
	Muster::Runtime::follow_options(vector("Muster::client_header",
	    "Muster::trusted_proxies"), choose_headers);
	}
