##! Reads the lists of addresses that proxies put in headers.

@load ./main

module Muster::Clients;

# to_addr() logs an error for anything else, so these are exact.
const octet = /25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9]/;
const ipv4 = octet & /\./ & octet & /\./ & octet & /\./ & octet;
const ipv6_groups =
    /([0-9a-f]{1,4}(:[0-9a-f]{1,4})*)?(::([0-9a-f]{1,4}(:[0-9a-f]{1,4})*)?)?/i;

const forwarded_pair = /[a-z0-9_-]+=([^"; \t]+|["]([^"\\]|\\.)*["])/i;
const forwarded_element = /[ \t;]*([a-z0-9_-]+=([^"; \t]+|["]([^"\\]|\\.)*["])([ \t]*;[ \t;]*[a-z0-9_-]+=([^"; \t]+|["]([^"\\]|\\.)*["]))*)[ \t;]*/i;

const no_address = [::];
const max_hops = 32;

function is_ipv6(text: string): bool
	{
	if ( text != ipv6_groups )
		return F;

	local groups = |find_all_ordered(text, /[^:]+/)|;

	return "::" in text ? groups < 8 : groups == 8;
	}

# A hop may have quotes, brackets and a port.
function address_in(hop: string): addr
	{
	hop = lstrip(rstrip(hop, " \t\""), " \t\"");

	if ( hop == /\[.*\](:[0-9a-z_]+)?/i )
		hop = split_string1(hop[1:], /\]/)[0];
	else if ( hop == /[0-9.]+:[0-9a-z_]+/i && "." in hop )
		hop = split_string1(hop, /:/)[0];

	if ( hop == /::ffff:[0-9]+\..*/i )
		hop = hop[7:];

	return hop == ipv4 || is_ipv6(hop) ? to_addr(hop) : no_address;
	}

# Splits an RFC 7239 header from the right, since its left end is the client's own text.
function forwarded_hops(header: string): vector of string
	{
	local pieces = split_string(header, /,/);
	local hops: vector of string = vector();
	local element = "";
	local place = |pieces|;

	while ( place > 0 && |pieces| - place < max_hops )
		{
		element = element == "" ? pieces[--place] : pieces[--place] + "," + element;

		# A comma within quotes has cut it short.
		if ( element != forwarded_element )
			next;

		local hop = "";

		for ( _, pair in find_all_ordered(element, forwarded_pair) )
			if ( to_lower(pair[:4]) == "for=" )
				hop = pair[4:];

		hops[0:0] = vector(hop);
		element = "";
		}

	return hops;
	}

# Goes from right to left past trusted hops, and stops at one that is no address.
function first_untrusted(hops: vector of string, peer: addr): addr
	{
	local client = peer;
	local place = |hops|;

	while ( place > 0
	    && |hops| - place < max_hops
	    && client in Muster::trusted_proxies )
		{
		local hop = address_in(hops[--place]);

		if ( hop == no_address || hop == 0.0.0.0 )
			break;

		client = hop;
		}

	return client;
	}
