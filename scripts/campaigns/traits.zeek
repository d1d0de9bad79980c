##! On the manager: what the sources of a distributed scan have in common.

@load ./campaigns

module Muster::Campaigns;

# A source that looks like a scanner, but has sent too few probes to be reported.
type Participant: record {
	# Its probes are those that no incident has counted.
	activity: Muster::Activity;
	failures: Muster::Failures;
	is_new: bool;
	# Its place among all participants.
	serial: count;
};

type Participants: vector of Participant;

# The part of a group that must agree for a trait to describe it.
const most = 0.8;

# The part of a group that must probe a port for it to be one of the group's.
const some = 0.2;

function wide_network_of(src: addr): subnet
	{
	return mask_addr(src, is_v4_addr(src) ? 24 : 32);
	}

# An IPv6 source with a probe or two, which only its prefix and its port together give away.
function is_faint(participant: Participant): bool
	{
	return |participant$failures| < 3 && is_v6_addr(participant$activity$src);
	}

function is_mostly_on(participant: Participant, ports: set[port]): bool
	{
	local on = 0;

	for ( [_, p, _] in participant$failures )
		if ( p in ports )
			++on;

	return on * 2 > |participant$failures|;
	}

function mostly_probe(members: Participants, ports: set[port]): bool
	{
	local on = 0;

	for ( _, member in members )
		if ( is_mostly_on(member, ports) )
			++on;

	return on >= most * |members|;
	}

function matches(tracked: Tracked, participant: Participant): bool
	{
	local campaign = tracked$campaign;
	local activity = participant$activity;

	return campaign$rule != "decoys"
	    && ( |tracked$net_index| == 0 || activity$src in tracked$net_index )
	    && ( |campaign$ports| == 0 || is_mostly_on(participant, campaign$ports) )
	    && ( ! campaign?$host || ( |activity$hosts| == 1 && campaign$host in activity$hosts ) )
	    && ( ! is_faint(participant) || ( |campaign$nets| > 0 && |campaign$ports| > 0 ) );
	}

# The networks with three or more of the members, if those are most of them.
function shared_nets(members: Participants, net_of: function(src: addr): subnet)
    : vector of subnet
	{
	local by_net: table[string] of count &default=0;
	local nets: vector of subnet = vector();
	local inside = 0;

	for ( _, member in members )
		{
		local net = net_of(member$activity$src);
		local there = ++by_net[cat(net)];

		if ( there == 3 )
			nets += net;

		if ( there >= 3 )
			inside += there == 3 ? 3 : 1;
		}

	return inside >= most * |members| ? nets : vector();
	}

# The ports that some of the members probe, if most keep to those.
function shared_ports(members: Participants): set[port]
	{
	local by_port: table[port] of count &default=0;
	local ports: set[port];

	for ( _, member in members )
		for ( p in member$activity$ports )
			if ( ++by_port[p] >= some * |members| )
				add ports[p];

	return mostly_probe(members, ports) ? ports : set();
	}

# Sources that all want the same few targets are the clients of a dead server.
function covers_enough(members: Participants): bool
	{
	const min_targets = 40;
	local targets: set[addr, port];

	for ( _, member in members )
		{
		for ( [dst, p, _] in member$failures )
			add targets[dst, p];

		if ( |targets| >= min_targets )
			return T;
		}

	return F;
	}
