##! Which addresses are one source. An IPv4 address is one. A remote IPv6 host has a
##! whole /64 to itself, unless its address shows that strangers share that.

@load base/utils/site
@load ../main

module Muster::Runtime;

export {
	## Returns: All the addresses of this source, which is what a block covers.
	global source_prefix: function(src: addr): subnet;

	## Returns: The address that stands for a source in tables.
	global source_key: function(src: addr): addr;

	## Returns: The IPv4 host that a translator or Teredo speaks for, or else *src*.
	global untranslated: function(src: addr): addr;

	## Returns: True for one of the site's own hosts, and for its translated address.
	global is_local: function(src: addr): bool;
}

const teredo = [2001::]/32;
const shared_networks = set(teredo, [fe80::]/10);

# The lower 64 bits of an address that ends in an IPv4 one, under an unlisted
# translation prefix or in ISATAP. Hosts that are numbered by hand stay below 1.0.0.0.
const ends_in_ipv4: table[subnet] of bool = {
	[[::]/96] = T,
	[[::]/104] = F,
	[[::5efe:0:0]/96] = T,
	[[::200:5efe:0:0]/96] = T
} &default=F;

function has_whole_64(src: addr): bool
	{
	return ! ( src in Site::local_nets || src in Muster::translation_prefixes || src in
	    shared_networks || ends_in_ipv4[remask_addr([::], src, 64)] );
	}

function source_prefix(src: addr): subnet
	{
	return |src| == 128 && has_whole_64(src) ? mask_addr(src, 64) : addr_to_subnet(
	    src);
	}

function source_key(src: addr): addr
	{
	return |src| == 128 && has_whole_64(src) ? remask_addr(src, [::], 64) : src;
	}

function untranslated(src: addr): addr
	{
	if ( |src| == 32 )
		return src;

	if ( src in teredo )
		return count_to_v4_addr(0xffffffff - addr_to_counts(src)[3]);

	return src in Muster::translation_prefixes ? count_to_v4_addr(addr_to_counts(
	    src)[3]) : src;
	}

function is_local(src: addr): bool
	{
	return untranslated(src) in Site::local_nets;
	}
