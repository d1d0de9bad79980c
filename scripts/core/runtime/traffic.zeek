##! What detectors need to know about connections.

module Muster::Runtime;

export {
	## The addresses that stand for no single host.
	const multicast_and_broadcast: set[subnet] = {
		224.0.0.0/4,
		255.255.255.255/32,
		[ff00::]/8
	};

	## Returns: The Community ID, with the site's settings for conn.log if it has any.
	global community_id: function(id: conn_id): string;

	## Turns the handlers with this `&group` on or off. One that is off costs nothing.
	global switch_events: function(group: string, on: bool);

	## Runs for a new connection that is in a tunnel, or has a rare protocol such as SCTP.
	global rare_connection: hook(c: connection);

	## Zeek updates a connection's record only for an event or a look-up.
	global up_to_date: function(c: connection): connection;
}

global community_seed = 0;
global community_base64 = T;

# The script with these options may be loaded later than this one, or not at all.
event zeek_init() &priority=1000
	{
	if ( "CommunityID::seed" !in global_options() )
		return;

	community_seed = lookup_ID("CommunityID::seed") as count;
	community_base64 = lookup_ID("CommunityID::do_base64") as bool;
	}

function community_id(id: conn_id): string
	{
	return community_id_v1(id, community_seed, community_base64);
	}

function up_to_date(c: connection): connection
	{
	return connection_exists(c$id) ? lookup_connection(c$id) : c;
	}

function switch_events(group: string, on: bool)
	{
	if ( has_event_group(group) && on )
		enable_event_group(group);
	else if ( has_event_group(group) )
		disable_event_group(group);
	}

event new_connection(c: connection) &priority=1000
	{
	if ( c?$tunnel || c$id$proto > IPPROTO_ICMPV6 )
		hook rare_connection(c);
	}
