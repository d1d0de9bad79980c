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

redef record connection += {
	# It began in a tunnel, and stayed there until its handshake was answered.
	muster_began_inside: bool &default=F;
};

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

# For the alarms of this node that name no connection: the addresses inside such tunnels, with the sender.
# Once there are too many, any address may be one.
global claims: table[addr] of addr &write_expire=2hr;
global claims_overflowed: set[addr] &write_expire=2hr;
const max_claims = 20000;
const anyone = [::];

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
	if ( address in claims || |claims| < max_claims )
		claims[address] = sender;
	else
		add claims_overflowed[anyone];
	}

function examine_tunnels(c: connection, layers: EncapsulatingConnVector,
    began_inside: bool)
	{
	c$muster_began_inside = began_inside;

	for ( depth, layer in layers )
		if ( ! c?$muster_sender && ! is_trusted(sender_of(layer), depth) )
			{
			c$muster_sender = sender_of(layer);
			note_claim(c$id$orig_h, c$muster_sender);
			note_claim(c$id$resp_h, c$muster_sender);
			}
	}

hook Muster::Runtime::rare_connection(c: connection) &priority=1000
	{
	if ( c?$tunnel )
		examine_tunnels(c, c$tunnel, T);
	}

# A handshake may be made up in a tunnel and the request sent outside, or the reverse.
event tunnel_changed(c: connection, e: EncapsulatingConnVector) &priority=1000
	{
	examine_tunnels(c, e, c$muster_began_inside && "h" in c$history);
	}

# A local server sends data only after a real handshake. So if this packet is such data, and
# is in no tunnel, the client is real whatever else it has sent through one.
function is_tunnelled(c: connection): bool
	{
	if ( ! c?$muster_sender
	    || c$muster_began_inside
	    || ( c?$tunnel && |c$tunnel| > 0 )
	    || c$id$resp_h !in Site::local_nets )
		return c?$muster_sender;

	local packet = get_current_packet_header();

	if ( packet?$tcp
	    && packet$tcp$dl > 0
	    && packet$tcp$dport == c$id$orig_p
	    && ( packet?$ip ? packet$ip$src : packet$ip6$src ) == c$id$resp_h
	    && ( packet?$ip ? packet$ip$dst : packet$ip6$dst ) == c$id$orig_h )
		delete c$muster_sender;

	return c?$muster_sender;
	}

function blame_sender(alarm: Muster::Alarm, sender: addr)
	{
	alarm$evidence = "tunnel";
	alarm$claimed = alarm$src;
	alarm$src = sender;
	}

# Ahead of the exemptions.
hook Muster::alarm_policy(alarm: Muster::Alarm) &priority=1000
	{
	if ( alarm?$evidence )
		return;

	if ( alarm$src in claims )
		blame_sender(alarm, claims[alarm$src]);
	else if ( |claims_overflowed| > 0 )
		alarm$evidence = "tunnel";
	}
