##! Spreads an ERSPAN feed over workers by its inner address pair, which neither
##! PF_RING nor AF_PACKET does. A worker with MUSTER_ERSPAN_SHARE=2/4 in its
##! environment has the kernel drop all but the second of four shares.

@load base/frameworks/packet-filter

module Muster::Health;

# The first word of the GRE header, and where the inner EtherType lies after the
# start of the outer IPv4 header.
const mirror_headers: table[string] of count = {
	["(ip[20:4] = 0x000088be or ip[20:4] = 0x00006558)"] = 36,
	["(ip[20:4] = 0x100088be or (ip[20:4] = 0x000022eb and ip[35] & 1 = 0))"] = 48,
	["(ip[20:4] = 0x100022eb and ip[39] & 1 = 0)"] = 52,
	["(ip[20:4] = 0x100022eb and ip[39] & 1 = 1)"] = 60,
};

# *test* ends the expression, as in "4) >> 16) = 1" for the second of four shares. The top
# bits of a product depend on all bits of the sum, which is the same in both directions.
function inner_pair_filter(at: count, test: string): string
	{
	local ipv4 = fmt("ip[%d:4] + ip[%d:4]", at + 14, at + 18);
	local ipv6 = fmt("ip[%d:4] + ip[%d:4] + ip[%d:4] + ip[%d:4]", at + 14, at + 22, at + 30,
	    at + 38);
	local form = "(ip[%d:2] = %s and (((((%s) * 0x9e3779b1) >> 16) * %s)";

	return fmt(form, at, "0x0800", ipv4, test) + " or " + fmt(form, at, "0x86dd",
	    ipv6, test);
	}

function mirrored_filter(test: string): string
	{
	local cases: vector of string = vector();

	for ( header, at in mirror_headers )
		cases += fmt("(%s and (%s or (ip[%d:2] = 0x8100 and (%s))))", header,
		    inner_pair_filter(at, test), at, inner_pair_filter(at + 4,
		    test));

	return fmt("ip[9] = 47 and ip[0] = 0x45 and (%s)", join_string_vec(cases,
	    " or "));
	}

function share_filter(setting: string): string
	{
	local parts = split_string(setting, /\//);

	if ( setting != /[1-9][0-9]{0,2}\/[1-9][0-9]{0,2}/
	    || to_count(parts[0]) > to_count(parts[1]) )
		Reporter::fatal(fmt("MUSTER_ERSPAN_SHARE is '%s'; write one like 2/4",
		    setting));

	local share = to_count(parts[0]) - 1;

	# The first worker also takes whatever is not a mirrored IP packet.
	local own = share == 0 ? fmt("not (%s)", mirrored_filter(fmt("%s) >> 16) != 0",
	    parts[1]))) : mirrored_filter(fmt("%s) >> 16) = %d", parts[1],
	    share));

	# Later fragments do not show whose they are, so every worker needs them.
	return fmt("(ip[9] = 47 and ip[6:2] & 0x1fff != 0) or (%s)", own);
	}

redef restrict_filters += {["muster-erspan"] = share_filter(getenv(
    "MUSTER_ERSPAN_SHARE"))};

# Most of those fragments are never completed here, and their ids come round again.
redef frag_timeout = 2sec;
