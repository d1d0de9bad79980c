##! Whoever sends a tunnel's packets makes up both sides of the connections in it. So
##! unless that sender is trusted, it answers for them.

@load base/protocols/conn
@load ./main

module Muster::Clients;

export {
	redef record connection += {
		## Set if a packet came through an untrusted tunnel: its sender.
		muster_sender: addr &optional;
	};
}

# zeek-muster config sets this for the workers of a mirror feed, as in "192.0.2.1/32+192.0.2.9/32".
function senders_in(setting: string): set[subnet]
	{
	local senders: set[subnet];

	for ( _, prefix in split_string(setting, /\+/) )
		if ( prefix != "" )
			add senders[to_subnet(prefix)];

	return senders;
	}

redef Muster::trusted_tunnels += senders_in(getenv("MUSTER_TRUSTED_TUNNELS"));

# For alarms that name no connection: the addresses inside such tunnels, with the sender.
# Once there are too many, any address may be one.
global claims: table[addr] of addr &write_expire=2hr;
global claims_overflowed: set[addr] &write_expire=2hr;
const max_claims = 20000;
const anyone = [::];

global claims_told: set[addr] &create_expire=10min;

function sender_of(layer: Tunnel::EncapsulatingConn): addr
	{
	local id = layer$cid;

	# Zeek turns a UDP flow round if it comes from a server's port.
	return is_udp_port(id$orig_p) && connection_exists(id) && "^" in
	    lookup_connection(id)$history ? id$resp_h : id$orig_h;
	}

function is_trusted(sender: addr, depth: count): bool
	{
	return sender in Muster::trusted_tunnels
	    && ( depth == 0 || subnet_width(matching_subnets(addr_to_subnet(sender), Muster::trusted_tunnels)[0]) > 0 );
	}

function note_claim(address: addr, sender: addr)
	{
	if ( address != anyone && ( address in claims || |claims| < max_claims ) )
		claims[address] = sender;
	else
		add claims_overflowed[anyone];
	}

event Muster::Clients::claim_seen(address: addr, sender: addr)
    &group="Muster::remote"
	{
	note_claim(address, sender);
	}

# At once, to be ahead of whatever other scripts send about the connection.
function tell_claim(address: addr, sender: addr)
	{
	if ( |claims_told| >= max_claims )
		address = anyone;

	if ( address in claims_told )
		return;

	add claims_told[address];
	note_claim(address, sender);

	if ( Muster::Runtime::clustered )
		for ( _, topic in vector(Cluster::manager_topic, Cluster::proxy_topic) )
			Cluster::publish(topic, claim_seen, address, sender);
	}

function examine_tunnels(c: connection, layers: EncapsulatingConnVector)
	{
	for ( depth, layer in layers )
		if ( ! c?$muster_sender && ! is_trusted(sender_of(layer), depth) )
			{
			c$muster_sender = sender_of(layer);
			tell_claim(c$id$orig_h, c$muster_sender);
			tell_claim(c$id$resp_h, c$muster_sender);
			}
	}

event new_connection(c: connection) &priority=1000
	{
	if ( c?$tunnel )
		examine_tunnels(c, c$tunnel);
	}

# A handshake may be made up in a tunnel and the request sent outside, or the reverse.
event tunnel_changed(c: connection, e: EncapsulatingConnVector) &priority=1000
	{
	examine_tunnels(c, e);
	}

function blame_sender(alarm: Muster::Alarm, sender: addr)
	{
	alarm$evidence = "tunnel";
	alarm$claimed = alarm$src;
	alarm$src = sender;
	}

# Ahead of the exemptions.
hook Muster::alarm_policy(alarm: Muster::Alarm) &priority=2000
	{
	if ( alarm?$evidence )
		return;

	if ( alarm$src in claims )
		blame_sender(alarm, claims[alarm$src]);
	else if ( |claims_overflowed| > 0 )
		alarm$evidence = "tunnel";
	}
