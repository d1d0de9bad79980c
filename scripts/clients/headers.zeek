##! On workers: finds the client that a trusted proxy speaks for.

@load ./hops
@load ./writers

module Muster::Clients;

export {
	## On a worker, once the request's headers are in.
	##
	## Returns: The client that a trusted proxy names, or else the originator.
	global client_of: function(info: HTTP::Info): addr;
}

# http.log's "proxied" will not do, since it loses the order of the lines.
redef record HTTP::Info += {
	muster_forwarded_for: string &optional;
	muster_forwarded: string &optional;
	muster_named: string &optional;
};

const header_events = "Muster::forwarding";
const max_header_length = 2048;

global named_header = "";
global header_names: set[string];

const plain_address = /[1-9]|[1-9][0-9]|1[0-9][0-9]|2[0-4][0-9]|25[0-5]/ & /\./ &
    octet & /\./ & octet & /\./ & octet | /[23][0-9a-f]{3}(:[0-9a-f]{1,4}){7}|[23][0-9a-f]{3}(:[0-9a-f]{1,4}){0,3}:(:[0-9a-f]{1,4}){1,3}/;

function in_list(header: string, peer: addr): addr
	{
	# Most hold one plain address.
	if ( header == plain_address )
		return to_addr(header);

	return first_untrusted(split_string(header, /,/), peer);
	}

function client_of(info: HTTP::Info): addr
	{
	local peer = info$id$orig_h;

	if ( info?$muster_named )
		return in_list(info$muster_named, peer);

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

function joined(earlier: string, value: string): string
	{
	return string_cat(earlier, ",", value)[-max_header_length :];
	}

event http_header(c: connection, is_orig: bool, name: string, value: string)
    &group="Muster::forwarding"
	{
	if ( name !in header_names
	    || ! is_orig
	    || c$id$orig_h !in Muster::trusted_proxies )
		return;

	local info = c$http;

	if ( |value| > max_header_length )
		value = value[-max_header_length :];

	if ( name == "FORWARDED" )
		info$muster_forwarded = info?$muster_forwarded ? joined(info$muster_forwarded,
		    value) : value;
	else if ( name == named_header )
		info$muster_named = info?$muster_named ? joined(info$muster_named, value) :
		    value;
	else
		info$muster_forwarded_for = info?$muster_forwarded_for ? joined(
		    info$muster_forwarded_for, value) : value;
	}

function name_header(option_name: string, header: string): string
	{
	named_header = to_upper(strip(header));
	header_names = named_header == "FORWARDED" ? set("FORWARDED") : set(
	    "FORWARDED", "X-FORWARDED-FOR", named_header);
	return header;
	}

# A handler for every header is costly, so it runs only if it is needed.
function trust_proxies(option_name: string, proxies: set[subnet]): set[subnet]
	{
	if ( |proxies| > 0 )
		enable_event_group(header_events);
	else
		disable_event_group(header_events);

	return proxies;
	}

event zeek_init() &priority=100
	{
	name_header("", Muster::client_header);
	trust_proxies("", Muster::trusted_proxies);
	Option::set_change_handler("Muster::client_header", name_header);
	Option::set_change_handler("Muster::trusted_proxies", trust_proxies);
	}
