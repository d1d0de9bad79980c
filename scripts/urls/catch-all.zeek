##! On the manager: knows the servers that answer 200 to everything.

@load ./rules

module Muster::URLs;

type Server: record {
	has_missed: bool &default=F;
	# The paths that were answered 200, by the length of the body.
	paths: table[count] of set[count] &default=table();
};

global servers: table[addr] of Server &create_expire=1day;

const catch_all_paths = 5;
const max_lengths = 32;

# It has given one and the same body for many paths, and never a 404.
function is_catch_all(address: addr, length: count): bool
	{
	if ( address !in servers )
		return F;

	local server = servers[address];

	return ! server$has_missed
	    && length in server$paths
	    && |server$paths[length]| >= catch_all_paths;
	}

function learn_from(address: addr, sample: Sample)
	{
	if ( address !in servers && |servers| < max_servers )
		servers[address] = Server();

	if ( address !in servers )
		return;

	local server = servers[address];

	if ( sample$is_miss )
		server$has_missed = T;
	else if ( sample$length !in server$paths )
		{
		if ( |server$paths| < max_lengths )
			server$paths[sample$length] = set(sample$path);
		}
	else if ( |server$paths[sample$length]| < catch_all_paths )
		add server$paths[sample$length][sample$path];
	}

# Ahead of the incident table, which must not take it for something that the server did.
hook Muster::Delivery::activity_observed(activity: Muster::Activity)
    &priority=100
	{
	if ( ! activity?$reply_sample )
		return;

	learn_from(activity$src, activity$reply_sample);
	break;
	}
