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

	# The /64 of ::1 holds all of IPv4.
	return prefix in networks
	    || ( subnet_width(prefix) == 64 && prefix in index$holders );
	}

function protection_of_prefix(prefix: subnet): string
	{
	if ( overlaps(prefix, Muster::never_block, never_blocked) )
		return "never-block";

	if ( overlaps(prefix, Muster::trusted_proxies, proxy_networks) )
		return "trusted-proxy";

	return Muster::Files::is_exempt_from_blocks(prefix) ? "exempt" : "";
	}

# Empty if there is none. A translated address has that of the IPv4 host behind it too.
function protection_of(src: addr): string
	{
	local prefix = Muster::Runtime::source_prefix(src);
	local host = Muster::Runtime::untranslated(src);
	local protection = protection_of_prefix(prefix);

	if ( protection != "" || host != src )
		return protection != "" ? protection : protection_of(host);

	return ! Muster::block_local_sources && overlaps(prefix, Site::local_nets,
	    local_networks) ? "local" : "";
	}

function is_wide(prefix: subnet): bool
	{
	return subnet_width(prefix) < subnet_width(Muster::Runtime::source_prefix(
	    subnet_to_addr(prefix)));
	}

function holds_any(prefix: subnet, networks: set[subnet]): bool
	{
	for ( network in networks )
		if ( subnet_to_addr(network) in prefix )
			return T;

	return F;
	}

# Also for a prefix of many sources.
function protection_within(prefix: subnet): string
	{
	local protection = protection_of(subnet_to_addr(prefix));

	if ( protection != "" || ! is_wide(prefix) )
		return protection;

	return holds_any(prefix, Muster::never_block) ? "never-block" : holds_any(
	    prefix, Muster::trusted_proxies) ? "trusted-proxy" :
	    Muster::Files::holds_exempt(prefix) ? "exempt" :
	    ! Muster::block_local_sources && holds_any(prefix, Site::local_nets) ?
	    "local" : "";
	}

function are_exempt(src: addr, grounds: table[string] of Muster::Files::Finding)
    : bool
	{
	for ( _, finding in grounds )
		if ( ! Muster::Files::exempts(src, finding) )
			return F;

	return |grounds| > 0;
	}
