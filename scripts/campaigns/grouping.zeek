##! On the manager: finds the sources that share a scan. They wait, filed by their traits,
##! until one trait stands out from the Internet's noise.

@load ./traits

module Muster::Campaigns;

# The sources with one prefix, port or host.
type Group: record {
	trait: string;
	rule: string;
	# Those that wait, oldest first.
	members: set[addr] &default=set() &ordered;
	# All that have come.
	arrivals: count &default=0;
	first: time;
	last: time;
};

redef record Participant += {
	groups: table[string] of Group &default=table();
	# When it began to wait. A source that keeps coming back is no surge.
	arrived: time &optional;
};

const max_waiting = 10000;
const max_groups = 30000;

# Unrelated scanners share ports and hosts far more often than prefixes.
const sources_needed = table(["prefix"] = 1, ["port"] = 3, ["host"] = 6);

# How many times its usual rate and share of the participants make a trait stand out.
const rate_factor = 4;
const share_factor = 2;

# With no past to compare with, the needed sources must come within five times this.
const min_past = 3min;

global waiting: table[addr] of Participant &ordered;
global groups: table[string] of Group;

global serial = 0;
global prefixes = 0;
global prefix_arrivals = 0;
global watched_since = Muster::Runtime::time_zero;

function memory(): interval
	{
	return max_interval(Muster::slow_scan_timeout, 1hr);
	}

function stop_waiting(key: addr)
	{
	for ( _, group in waiting[key]$groups )
		delete group$members[key];

	delete waiting[key];
	}

function is_waiting(entry: any): bool
	{
	local key = Muster::Runtime::source_key(( entry as Participant )$activity$src);

	return key in waiting && same_object(waiting[key], entry);
	}

function freshness(last: time): double
	{
	return max_double(0.0, 1 - ( Muster::Runtime::now() - last ) / memory());
	}

global waiting_cap = Muster::Runtime::Cap($name="waiting_participants",
    $is_full=function(): bool
	{
	return |waiting| >= max_waiting;
	}, $worth=function(entry: any): double
	{
	return is_waiting(entry) ? freshness(( entry as Participant )$activity$last) :
	    0.0;
	}, $drop=function(entry: any)
	{
	if ( is_waiting(entry) )
		stop_waiting(Muster::Runtime::source_key(( entry as Participant
		    )$activity$src));
	});

function drop_group(entry: any)
	{
	local group = entry as Group;

	if ( group$rule == "prefix" )
		{
		--prefixes;
		prefix_arrivals -= group$arrivals;
		}

	delete groups[group$trait];
	}

global groups_cap = Muster::Runtime::Cap($name="scan_traits", $drop=drop_group,
    $is_full=function(): bool
	{
	return |groups| >= max_groups;
	}, $worth=function(entry: any): double
	{
	return ( entry as Group )$arrivals * freshness(( entry as Group )$last);
	});

function file_under(participant: Participant, rule: string, trait: string)
	{
	local last = participant$activity$last;

	if ( trait !in groups )
		{
		local group = Group($trait=trait, $rule=rule, $first=last, $last=last);

		Muster::Runtime::add_entry(groups_cap, group);
		groups[trait] = group;
		prefixes += rule == "prefix" ? 1 : 0;
		}

	participant$groups[trait] = groups[trait];
	groups[trait]$last = last;

	if ( Muster::Runtime::source_key(participant$activity$src) !in
	    groups[trait]$members )
		{
		++groups[trait]$arrivals;
		prefix_arrivals += rule == "prefix" ? 1 : 0;
		}
	}

function file_by_traits(participant: Participant)
	{
	local activity = participant$activity;
	local net = wide_network_of(activity$src);

	if ( is_faint(participant) )
		{
		file_under(participant, "prefix", cat(net, " ", ( activity$ports as vector of
		    port )[0]));
		return;
		}

	file_under(participant, "prefix", cat(net));

	if ( is_v6_addr(activity$src) )
		file_under(participant, "prefix", cat(network_of(activity$src)));

	for ( p in activity$ports )
		file_under(participant, "port", cat(p));

	if ( |activity$hosts| == 1 )
		file_under(participant, "host", cat(( activity$hosts as vector of addr )[0]));
	}

# The last *number* of the keys, and any others from the last minutes.
function latest(keys: vector of addr, number: count): Participants
	{
	local first = |keys| - number;
	local found = Participants();

	while ( first > 0
	    && |keys| - first < 4 * number
	    && Muster::Runtime::now() - waiting[keys[first - 1]]$arrived < 2 * min_past )
		--first;

	for ( _, key in keys[first:] )
		found += waiting[key];

	return found;
	}

function waiting_for(tracked: Tracked, after: count): Participants
	{
	local found = Participants();

	for ( _, participant in waiting )
		if ( participant$serial > after && matches(tracked, participant) )
			found += participant;

	return found;
	}

function enlist(tracked: Tracked, members: Participants)
	{
	for ( _, member in members )
		{
		join(tracked, member$activity, member$is_new);
		stop_waiting(Muster::Runtime::source_key(member$activity$src));
		}
	}

function draft(rule: string, members: Participants): Campaign
	{
	return Campaign($rule=rule, $src=members[0]$activity$src,
	    $founded=members[-1]$activity$last,
	    $last=members[-1]$activity$last);
	}

# True if the members are more of a campaign that is known, from new prefixes or to new ports.
function continues(tracked: Tracked, members: Participants): bool
	{
	local known = tracked$campaign;

	if ( known$rule != "prefix" || |known$nets| + |known$ports| >= max_seen )
		return F;

	return |known$ports| > 0 ? mostly_probe(members, tracked$seen_ports) :
	    members[0]$activity$src in mask_addr(known$src, is_v4_addr(
	    known$src) ? 16 : 32);
	}

function widen(tracked: Tracked, found: Campaign)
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

# True if the members come from a few prefixes, even if they are no campaign yet.
function check_prefixes(members: Participants): bool
	{
	local found = draft("prefix", members);

	found$nets = shared_nets(members, network_of);

	if ( |found$nets| == 0 )
		found$nets = shared_nets(members, wide_network_of);

	if ( |found$nets| == 0 )
		return F;

	found$ports = shared_ports(members);

	if ( ! covers_enough(members) )
		return T;

	members = waiting_for(tracking(found), 0);

	if ( |members| < Muster::distributed_scan_threshold )
		return T;

	for ( _, tracked in campaigns )
		if ( continues(tracked, members) )
			{
			widen(tracked, found);
			enlist(tracked, waiting_for(tracked, 0));
			return T;
			}

	found$src = members[0]$activity$src;

	if ( has_room_for_campaign() )
		enlist(open_campaign(found), members);

	return T;
	}

# Bots probe a popular port all day, so only a surge of them is a campaign. It must be
# more than a rise of all the noise.
function check_surge(group: Group, members: Participants)
	{
	local began = members[0]$arrived;
	local past = max_interval(min_past, began - Muster::Runtime::later(
	    watched_since, group$first - memory()));
	local earlier = group$arrivals - min_count(group$arrivals, |members|);
	# A few more, since a short past may have had none by chance.
	local usual_gap = past / ( earlier + 3 );
	local found = draft(group$rule, members);

	if ( rate_factor * ( members[-1]$arrived - began ) > |members| * usual_gap
	    || ! covers_enough(members) )
		return;

	if ( group$rule == "host" )
		found$host = to_addr(group$trait);
	else
		found$ports = shared_ports(members);

	if ( ! found?$host && |found$ports| == 0 )
		return;

	local before = members[0]$serial;
	local since = serial - before + 1;
	local matching = waiting_for(tracking(found), before - 1);

	if ( |matching| < most * |members|
	    || ( |matching| < most * since && |members| * before < share_factor * ( earlier + 3 ) * since )
	    || ! has_room_for_campaign() )
		return;

	found$src = matching[0]$activity$src;

	if ( earlier > 0 && usual_gap < found$usual_gap )
		found$usual_gap = usual_gap;

	enlist(open_campaign(found), matching);
	}

function check_group(group: Group)
	{
	local threshold = Muster::distributed_scan_threshold;
	local needed = threshold * sources_needed[group$rule];
	local size = |group$members|;

	if ( size < threshold
	    || ( size % threshold != 0 && group$arrivals % max_count(threshold / 4, 1) != 0 ) )
		return;

	# Where the noise comes from few prefixes, each of them has many sources.
	if ( group$rule == "prefix"
	    && group$arrivals * prefixes < 5 * prefix_arrivals
	    && group$arrivals * 20 < prefix_arrivals )
		return;

	local keys = group$members as vector of addr;

	if ( group$rule == "prefix" )
		check_prefixes(latest(keys, min_count(size, 10 * threshold)));
	else if ( ! ( size <= needed && check_prefixes(latest(keys, size)) )
	    && size >= needed )
		check_surge(group, latest(keys, needed));
	}

function take_participant(participant: Participant)
	{
	local key = Muster::Runtime::source_key(participant$activity$src);

	file_by_traits(participant);

	participant$arrived = participant$activity$last;

	if ( key in waiting )
		{
		local known = waiting[key];

		participant$activity$probes += known$activity$probes;
		participant$is_new = participant$is_new || known$is_new;
		participant$arrived = known$arrived;
		participant$serial = known$serial;
		--serial;

		for ( _, group in known$groups )
			if ( group$trait !in participant$groups )
				delete group$members[key];
		}

	Muster::Runtime::add_entry(waiting_cap, participant);
	waiting[key] = participant;

	for ( _, tracked in campaigns )
		if ( matches(tracked, participant)
		    && is_recruiting(tracked$campaign, participant$activity$last) )
			{
			enlist(tracked, Participants(participant));
			return;
			}

	for ( _, group in participant$groups )
		add group$members[key];

	for ( _, group in participant$groups )
		if ( key in waiting )
			check_group(group);
	}

hook Muster::sighting_received(name: string, sighting: Muster::Sighting)
	{
	if ( name != "scans" )
		return;

	local activity = Muster::Activity($note=Muster::Scan_Participant,
	    $src=sighting$src, $probes=sighting$n, $hosts=set(), $ports=set());

	for ( [dst, p, _], failure in sighting$failures )
		{
		add activity$hosts[dst];
		add activity$ports[p];
		cover(activity, failure$ts, failure$last);
		}

	take_participant(Participant($activity=activity, $failures=sighting$failures,
	    $is_new=sighting$n == |sighting$failures|, $serial=++serial));
	}

# A source that is reported by itself founds no campaign.
hook Muster::activity_received(info: Muster::IncidentInfo,
    activity: Muster::Activity)
	{
	if ( info$note in scan_notes
	    && Muster::Runtime::source_key(info$src) in waiting )
		stop_waiting(Muster::Runtime::source_key(info$src));
	}

hook Muster::Runtime::expire()
	{
	if ( watched_since == Muster::Runtime::time_zero )
		watched_since = Muster::Runtime::now();
	}
