##! On the manager: finds the sources that share a scan. They wait, filed by their
##! traits (prefixes, ports, and host if there is just one), until many share one.

@load ./campaigns
@load ./report

module Muster::Scans;

type Group: record {
	members: set[addr] &default=set();
	next_check: count &default=0;
};

const max_waiting = 10000;

global waiting: table[addr] of Participant;
global groups: table[string] of Group;
global waiting_expired = Muster::Runtime::time_zero;

# Sources that all want the same few targets are the clients of a dead server.
const min_campaign_targets = 40;

# Unrelated scanners share ports far more often than prefixes.
const scattered_factor = 3;

# The part of a group that must agree for a trait to describe it.
const most = 0.8;

function wide_network_of(src: addr): subnet
	{
	return mask_addr(src, is_v4_addr(src) ? 24 : 32);
	}

function activity_from(participant: Participant): Muster::Activity
	{
	local activity = empty_activity(Muster::Scan_Participant, participant$src,
	    participant$last);

	for ( _, probe in participant$probes )
		add_probe(activity, probe);

	activity$probes = participant$fresh;
	return activity;
	}

function is_only_on(participant: Participant, host: addr): bool
	{
	for ( _, probe in participant$probes )
		if ( probe$dst != host )
			return F;

	return T;
	}

function is_mostly_on(participant: Participant, ports: set[port]): bool
	{
	local on = 0;

	for ( _, probe in participant$probes )
		if ( probe$p in ports )
			++on;

	return on * 2 > |participant$probes|;
	}

function traits_of(participant: Participant): set[string]
	{
	local traits = set(cat(network_of(participant$src)), cat(wide_network_of(
	    participant$src)));

	for ( _, probe in participant$probes )
		add traits[cat(probe$p)];

	if ( is_only_on(participant, participant$probes[0]$dst) )
		add traits[cat(participant$probes[0]$dst)];

	return traits;
	}

function matches(tracked: TrackedCampaign, participant: Participant): bool
	{
	local campaign = tracked$campaign;

	return campaign$rule != "decoys"
	    && ( |tracked$net_index| == 0 || participant$src in tracked$net_index )
	    && ( |campaign$ports| == 0 || is_mostly_on(participant, campaign$ports) )
	    && ( ! campaign?$host || is_only_on(participant, campaign$host) );
	}

function stop_waiting(key: addr)
	{
	for ( trait in traits_of(waiting[key]) )
		{
		delete groups[trait]$members[key];
		groups[trait]$next_check = min_count(groups[trait]$next_check,
		    |groups[trait]$members| * 5 / 4);

		if ( |groups[trait]$members| == 0 )
			delete groups[trait];
		}

	delete waiting[key];
	}

function enlist(tracked: TrackedCampaign, participant: Participant)
	{
	join(tracked, activity_from(participant), participant$fresh ==
	    |participant$probes|);
	}

function enlist_waiting(tracked: TrackedCampaign)
	{
	local found: vector of addr = vector();

	for ( key, participant in waiting )
		if ( matches(tracked, participant) )
			found += key;

	for ( _, key in found )
		{
		enlist(tracked, waiting[key]);
		stop_waiting(key);
		}
	}

# The networks with three or more of the members, if those are most of them.
function shared_nets(members: vector of Participant, net_of: function(src: addr)
    : subnet): vector of subnet
	{
	local by_net: table[string] of count &default=0;
	local nets: vector of subnet = vector();
	local inside = 0;

	for ( _, member in members )
		{
		local there = ++by_net[cat(net_of(member$src))];

		if ( there == 3 )
			nets += net_of(member$src);

		if ( there >= 3 )
			inside += there == 3 ? 3 : 1;
		}

	return inside >= most * |members| ? nets : vector();
	}

function mostly_probe(members: vector of Participant, ports: set[port]): bool
	{
	local on = 0;

	for ( _, member in members )
		if ( is_mostly_on(member, ports) )
			++on;

	return on >= most * |members|;
	}

# The ports that two or more of the members probe, if most keep to those.
function shared_ports(members: vector of Participant): set[port]
	{
	local first_from: table[port] of addr;
	local ports: set[port];

	for ( _, member in members )
		for ( _, probe in member$probes )
			if ( probe$p !in first_from )
				first_from[probe$p] = member$src;
			else if ( first_from[probe$p] != member$src )
				add ports[probe$p];

	return mostly_probe(members, ports) ? ports : set();
	}

# What the members have in common. Its rule is empty if that is nothing.
function campaign_of(members: vector of Participant): Campaign
	{
	local host = members[0]$probes[0]$dst;
	local campaign = Campaign($rule="", $src=members[0]$src,
	    $founded=members[0]$last, $last=members[0]$last, $nets=shared_nets(
	    members, network_of), $ports=shared_ports(members));
	local all_on_host = T;

	for ( _, member in members )
		{
		campaign$founded = Muster::Runtime::later(campaign$founded, member$last);
		all_on_host = all_on_host && is_only_on(member, host);
		}

	if ( |campaign$nets| == 0 )
		campaign$nets = shared_nets(members, wide_network_of);

	if ( |campaign$nets| > 0 )
		campaign$rule = "prefix";
	else if ( all_on_host )
		{
		campaign$rule = "host";
		campaign$host = host;
		campaign$ports = set();
		}
	else if ( |campaign$ports| > 0 )
		campaign$rule = "port";

	return campaign;
	}

function is_neighbour(a: addr, b: addr): bool
	{
	return b in mask_addr(a, is_v4_addr(a) ? 16 : 32);
	}

# True if the members are more of a campaign that is known, from new prefixes or to new ports.
function continues(tracked: TrackedCampaign, found: Campaign, members: vector of
    Participant): bool
	{
	local known = tracked$campaign;

	if ( known$rule != found$rule
	    || known?$host
	    || |known$nets| + |known$ports| >= max_seen )
		return F;

	return |known$ports| > 0 ? mostly_probe(members, tracked$seen_ports) :
	    is_neighbour(known$src, found$src);
	}

function widen(tracked: TrackedCampaign, found: Campaign)
	{
	for ( _, net in found$nets )
		if ( ! check_subnet(net, tracked$net_index) )
			{
			tracked$campaign$nets += net;
			add tracked$net_index[net];
			}

	if ( |tracked$campaign$ports| > 0 )
		tracked$campaign$ports = tracked$campaign$ports | found$ports;
	}

function start_or_widen(found: Campaign, members: vector of Participant)
	{
	local continued: vector of TrackedCampaign = vector();

	for ( _, tracked in campaigns )
		if ( continues(tracked, found, members) )
			continued += tracked;

	if ( |continued| > 0 )
		{
		widen(continued[0], found);
		enlist_waiting(continued[0]);
		}
	else if ( has_room_for_campaign() )
		enlist_waiting(open_campaign(found));
	}

function check_group(group: Group)
	{
	local members: vector of Participant = vector();
	local targets: Targets = set();

	group$next_check = |group$members| * 5 / 4;

	for ( key in group$members )
		members += waiting[key];

	local found = campaign_of(members);

	if ( found$rule == "" )
		return;

	local trial = TrackedCampaign($campaign=found, $net_index=found$nets as set[
	    subnet]);
	local matching: vector of Participant = vector();

	for ( _, member in members )
		if ( matches(trial, member) )
			{
			matching += member;

			for ( _, probe in member$probes )
				add targets[probe$dst, probe$p];
			}

	if ( |targets| < min_campaign_targets
	    || |matching| < Muster::distributed_scan_threshold * ( found$rule == "prefix" ? 1 : scattered_factor ) )
		return;

	found$src = matching[0]$src;
	start_or_widen(found, matching);
	}

function evict_waiting()
	{
	local keys: vector of addr = vector();
	local last_seconds: vector of count = vector();

	for ( key, participant in waiting )
		{
		keys += key;
		last_seconds += double_to_count(|participant$last|);
		}

	for ( _, index in Muster::Runtime::evict("waiting_participants", last_seconds,
	    4) )
		stop_waiting(keys[index]);
	}

function take_participant(participant: Participant)
	{
	local key = Muster::Runtime::source_key(participant$src);
	local matched: vector of TrackedCampaign = vector();

	if ( key in waiting )
		{
		participant$fresh = min_count(participant$fresh + waiting[key]$fresh,
		    |participant$probes|);
		stop_waiting(key);
		}

	for ( _, tracked in campaigns )
		if ( matches(tracked, participant) )
			matched += tracked;

	if ( |matched| > 0 )
		{
		enlist(matched[0], participant);
		return;
		}

	if ( |waiting| >= max_waiting )
		evict_waiting();

	local traits = traits_of(participant);

	waiting[key] = participant;

	for ( trait in traits )
		{
		if ( trait !in groups )
			groups[trait] = Group();

		add groups[trait]$members[key];
		}

	for ( trait in traits )
		if ( key in waiting
		    && |groups[trait]$members| >= max_count(groups[trait]$next_check, Muster::distributed_scan_threshold) )
			check_group(groups[trait]);
	}

hook update_arrived(proxy: string, update: Update)
	{
	for ( _, participant in update$participants )
		take_participant(participant);
	}

# A source that is reported by itself founds no campaign.
hook Muster::activity_received(info: Muster::IncidentInfo,
    activity: Muster::Activity)
	{
	if ( activity?$alarm
	    && info$note in scan_notes
	    && Muster::Runtime::source_key(info$src) in waiting )
		stop_waiting(Muster::Runtime::source_key(info$src));
	}

hook Muster::Runtime::expire()
	{
	local now = Muster::Runtime::now();

	if ( now - waiting_expired < 10min )
		return;

	local idle: vector of addr = vector();

	waiting_expired = now;

	for ( key, participant in waiting )
		if ( now - participant$last > max_interval(Muster::slow_scan_timeout, 1hr) )
			idle += key;

	for ( _, key in idle )
		stop_waiting(key);
	}
