##! Keeps the headers of a request that tell who is behind it.

@load ./hops
@load ./unlisted
@load ./writers

module Muster::Clients;

redef record HTTP::Info += {
	# http.log's "proxied" will not do, since it loses the order of the lines.
	muster_forwarded_for: string &optional;
	muster_forwarded: string &optional;
	muster_named: string &optional;
	# The signs of a browser.
	muster_accept: string &optional;
	muster_encoding: string &optional;
	muster_language: string &optional;
	muster_fetch_site: string &optional;
	# Set when the head of a trusted proxy's request has ended: the client that it names.
	muster_client: addr &optional;
	muster_length: count &optional;
	muster_is_chunked: bool &optional;
};

export {
	redef record HTTP::Info += {
		## The first Host header. Zeek's own field takes those in the body too.
		muster_host: string &optional;
		## Set for a line of an access log: its file.
		muster_log: string &optional;
	};

	## Runs on the manager for each line of an access log. The connection is made up
	## around its *http*, with an address for each log as its responder.
	##
	## target: As it was sent.
	global request_logged: hook(c: connection, target: string);

	## For a logged request of a trusted proxy's.
	global take_forwarded_for: function(info: HTTP::Info, header: string);
}

const max_header_length = 2048;
const usual_headers = set("HOST", "ACCEPT", "ACCEPT-ENCODING",
    "ACCEPT-LANGUAGE", "SEC-FETCH-SITE", "FORWARDED", "X-FORWARDED-FOR");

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

	if ( info?$muster_named )
		return in_list(named_header in headers_with_port ? sub(info$muster_named,
		    /:[0-9]+[ \t]*$/, "") : info$muster_named, peer);

	if ( named_header == "FORWARDED" )
		delete info$muster_forwarded_for;

	if ( ! info?$muster_forwarded )
		{
		if ( ! info?$muster_forwarded_for )
			return peer;

		if ( peer !in writes_forwarded_for )
			learn_writer(writes_forwarded_for, peer);

		return in_list(info$muster_forwarded_for, peer);
		}

	local by_forwarded = first_untrusted(forwarded_hops(info$muster_forwarded),
	    peer);

	if ( ! info?$muster_forwarded_for )
		{
		learn_writer(writes_forwarded, peer);
		return by_forwarded;
		}

	local by_forwarded_for = in_list(info$muster_forwarded_for, peer);

	if ( ( peer in writes_forwarded ) != ( peer in writes_forwarded_for ) )
		return peer in writes_forwarded ? by_forwarded : by_forwarded_for;

	# Either may be forged, and naming the proxy harms nobody.
	return by_forwarded == by_forwarded_for ? by_forwarded : peer;
	}

function take_forwarded_for(info: HTTP::Info, header: string)
	{
	info$muster_client = in_list(header, info$id$orig_h);
	}

function joined(earlier: string, value: string): string
	{
	return string_cat(earlier, ",", value)[-max_header_length :];
	}

function keep_proxy_header(info: HTTP::Info, name: string, value: string)
	{
	if ( |value| > max_header_length )
		value = value[-max_header_length :];

	if ( name == "FORWARDED" )
		info$muster_forwarded = info?$muster_forwarded ? joined(info$muster_forwarded,
		    value) : value;
	else if ( name == named_header )
		info$muster_named = info?$muster_named ? joined(info$muster_named, value) :
		    value;
	else if ( name == "X-FORWARDED-FOR" )
		info$muster_forwarded_for = info?$muster_forwarded_for ? joined(
		    info$muster_forwarded_for, value) : value;
	else if ( name == "TRANSFER-ENCODING" )
		info$muster_is_chunked = T;
	else if ( value == /[0-9]{1,15}/ )
		info$muster_length = to_count(value);
	}

event http_header(c: connection, is_orig: bool, name: string, value: string)
	{
	if ( ! is_orig || name !in header_names )
		return;

	switch ( name )
		{
		case "HOST":
			if ( ! c$http?$muster_host )
				c$http$muster_host = value;

			break;
		case "ACCEPT":
			c$http$muster_accept = value;
			break;
		case "ACCEPT-ENCODING":
			c$http$muster_encoding = value;
			break;
		case "ACCEPT-LANGUAGE":
			c$http$muster_language = value;
			break;
		case "SEC-FETCH-SITE":
			c$http$muster_fetch_site = value;
			break;
		default:
			if ( c$id$orig_h !in Muster::trusted_proxies )
				{
				if ( name == "X-FORWARDED-FOR" || name == "FORWARDED" )
					watch_unlisted(c$http, value);
				}
			else if ( ! c$http?$muster_client )
				keep_proxy_header(c$http, name, value);

			break;
		}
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
