##! Reads from the current packet what Zeek's connections do not tell.

module Muster::Runtime;

export {
	## Returns: The packet from its transport header on, or "" if it does not go from
	##          this originator to this responder, or is a later fragment.
	global transport_bytes: function(id: conn_id): string;

	## Returns: The same from after its TCP header.
	global tcp_payload: function(id: conn_id): string;

	## Returns: A number in network byte order. Zero past the end of the data.
	global number_at: function(data: string, offset: int, size: count): count;
}

const ipv6_fragment = 44;

# Hop-by-hop options, routing, fragment and destination options.
const ipv6_extensions = set(0, 43, ipv6_fragment, 60);

function address_bytes(address: addr): string
	{
	local hex = "";

	for ( _, word in addr_to_counts(address) )
		hex += fmt("%08x", word);

	return hexstr_to_bytestring(hex);
	}

function number_at(data: string, offset: int, size: count): count
	{
	local bytes = data[offset : offset + size];

	return offset >= 0 && |bytes| == size ? bytestring_to_count(bytes) : 0;
	}

# The IP header is found by its addresses, since the one that Zeek parses for
# scripts is the outer one in a tunnel.
function transport_bytes(id: conn_id): string
	{
	local packet = get_current_packet()$data;
	local addresses = address_bytes(id$orig_h) + address_bytes(id$resp_h);
	local found = find_str(packet, addresses);

	if ( found < 0 )
		return "";

	if ( is_v4_addr(id$orig_h) )
		{
		local is_later_fragment = number_at(packet, found - 6, 2) % 8192 > 0;

		return is_later_fragment ? "" : packet[found - 12 + number_at(packet, found - 12, 1)
		    % 16 * 4 :];
		}

	local header = number_at(packet, found - 2, 1);
	local rest = packet[found + |addresses| :];

	while ( header in ipv6_extensions && rest != "" )
		{
		if ( header == ipv6_fragment && number_at(rest, 2, 2) >= 8 )
			return "";

		header = number_at(rest, 0, 1);
		rest = rest[8 + 8 * number_at(rest, 1, 1) :];
		}

	return rest;
	}

function tcp_payload(id: conn_id): string
	{
	local segment = transport_bytes(id);

	return segment[number_at(segment, 12, 1) / 16 * 4 :];
	}
