##! On the manager: the addresses that must not be blocked.

@load ./main

module Muster::Respond;

# A set of networks, with the IPv6 /64s that hold its narrower entries.
type Protected: record {
	networks: set[subnet] &default=set();
	size: count &default=0;
	holders: set[subnet] &default=set();
};

global never_blocked = Protected();
global proxy_networks = Protected();
global local_networks = Protected();

function overlaps(prefix: subnet, networks: set[subnet], index: Protected): bool
	{
	if ( ! same_object(networks, index$networks) || |networks| != index$size )
		{
		index$networks = networks;
		index$size = |networks|;
		index$holders = set();

		for ( network in networks )
			if ( subnet_width(network) > 64 )
				add index$holders[mask_addr(subnet_to_addr(network), 64)];
		}

	return prefix in networks || prefix in index$holders;
	}

function protection_of(prefix: subnet): string
	{
	if ( overlaps(prefix, Muster::never_block, never_blocked) )
		return "never-block";

	if ( overlaps(prefix, Muster::trusted_proxies, proxy_networks) )
		return "trusted-proxy";

	if ( Muster::Files::is_exempt_from_blocks(prefix) )
		return "exempt";

	return ! Muster::block_local_sources && overlaps(prefix, Site::local_nets,
	    local_networks) ? "local" : "";
	}
