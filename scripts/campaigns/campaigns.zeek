##! On the manager: distributed scans. Each is one incident, filed under one of its
##! sources, and each source has an incident that names it in the column campaign.

@load ../scans/main
@load ./main

module Muster::Campaigns;

const scan_notes = set(Muster::Address_Scan, Muster::Port_Scan,
    Muster::Mixed_Scan);

type Campaign: record {
	# What ties its sources together: "prefix", "port" or "host".
	rule: string;
	src: addr;
	# What a source must match to join, where they are not empty.
	nets: vector of subnet &default=vector();
	ports: set[port] &default=set();
	host: addr &optional;

	sources: count &default=0;
	founded: time;
	last: time;
	# For scattered sources: how often the noise brings one that matches, and until when
	# further ones join.
	usual_gap: interval &default=10min;
	recruits_until: time &optional;
	# Its incident's id, from its notice on.
	id: string &optional;
};

type Tracked: record {
	campaign: Campaign;
	net_index: set[subnet] &default=set();
	# Its sources' activities that the incidents have not counted yet.
	unlogged: vector of Muster::Activity &default=vector();
	# The first of the networks that its sources are in, and of the ports that they probe.
	seen_nets: set[subnet] &default=set();
	seen_ports: set[port] &default=set();
};

const max_campaigns = 100;
const max_seen = 1000;

# Each source takes an incident, and forged ones must not push out all others.
const max_participants_per_hour = 20000;

# The notice waits for the sources that are still to come, but not for ever.
const campaign_pause = 3min;
const max_notice_delay = 15min;

const campaign_prefix = "Muster/scans/campaign/";

# By the source_key of the source that each is filed under.
global campaigns: table[addr] of Tracked;

global logged_participants: Muster::Runtime::Turns;

function network_of(src: addr): subnet
	{
	return mask_addr(src, is_v4_addr(src) ? 24 : 48);
	}

function has_room_for_campaign(): bool
	{
	if ( |campaigns| >= max_campaigns )
		Muster::Runtime::evictions["campaigns"] += 1;

	return |campaigns| < max_campaigns;
	}

function tracking(campaign: Campaign): Tracked
	{
	return Tracked($campaign=campaign, $net_index=campaign$nets as set[subnet]);
	}

function open_campaign(campaign: Campaign): Tracked
	{
	local key = Muster::Runtime::source_key(campaign$src);

	if ( key !in campaigns )
		campaigns[key] = tracking(campaign);

	return campaigns[key];
	}

# Scattered sources join for a day at most, and while they come twice as often as the noise.
function is_recruiting(campaign: Campaign, ts: time): bool
	{
	local patience = ts + min_interval(Muster::incident_idle_timeout, 15 *
	    campaign$usual_gap);

	if ( campaign$rule == "prefix" )
		return T;

	if ( ts - campaign$founded > 1day
	    || ( campaign?$recruits_until && ts > campaign$recruits_until ) )
		return F;

	local extended = campaign?$recruits_until ? campaign$recruits_until +
	    campaign$usual_gap / 2 : patience;

	campaign$recruits_until = extended < patience ? extended : patience;
	return T;
	}

function cover(activity: Muster::Activity, first: time, last: time)
	{
	if ( ! activity?$first || first < activity$first )
		activity$first = first;

	if ( ! activity?$last || last > activity$last )
		activity$last = last;
	}

function join(tracked: Tracked, activity: Muster::Activity, is_new_source: bool)
	{
	local campaign = tracked$campaign;

	if ( is_new_source )
		++campaign$sources;

	if ( |tracked$seen_nets| < max_seen )
		add tracked$seen_nets[network_of(activity$src)];

	for ( p in activity$ports )
		if ( |tracked$seen_ports| < max_seen )
			add tracked$seen_ports[p];

	campaign$last = Muster::Runtime::later(campaign$last, activity$last);

	# A campaign needs one activity for its notice.
	if ( Muster::Runtime::take_turn(logged_participants, Muster::Runtime::Turn(
	    $at=Muster::Runtime::now()), max_participants_per_hour, 1hr) > 0
	    || |tracked$unlogged| == 0 )
		tracked$unlogged += activity;
	else
		Muster::Runtime::evictions["scan_participants"] += 1;
	}

# Names up to five things, and else counts them.
function listing(names: vector of string, noun: string): string
	{
	return |names| > 5 ? fmt("%s%s", |names| >= max_seen ? "at least " : "",
	    Muster::Runtime::plural(|names|, noun)) : join_string_vec(sort(
	    names, strcmp), ", ");
	}

function describe_campaign(tracked: Tracked, hosts: count, duration: interval)
    : string
	{
	local campaign = tracked$campaign;
	local nets: vector of string = vector();
	local ports: vector of string = vector();

	for ( net in |campaign$nets| > 0 ? tracked$net_index : tracked$seen_nets )
		nets += cat(net);

	for ( p in tracked$seen_ports )
		ports += cat(p);

	return fmt("%s in %s scanned %s on %s in %.0f s", Muster::Runtime::plural(
	    campaign$sources, "source"), listing(nets, "network"),
	    Muster::Runtime::plural(hosts, "host"), listing(ports, "port"),
	    duration);
	}

function sum_of(tracked: Tracked): Muster::Activity
	{
	local hosts: set[addr];
	local ports: set[port];
	local sum = Muster::Activity($note=Muster::Distributed_Scan,
	    $src=tracked$campaign$src, $hosts=hosts, $ports=ports);

	for ( _, activity in tracked$unlogged )
		{
		sum$probes += max_count(activity$probes, activity$min_probes);
		hosts += activity$hosts;
		ports += activity$ports;
		cover(sum, activity$first, activity$last);
		}

	return sum;
	}

function log_campaign(key: addr, tracked: Tracked)
	{
	local campaign = tracked$campaign;
	local sum = sum_of(tracked);

	sum$alarm = Muster::Alarm($ts=sum$last, $note=sum$note, $src=sum$src,
	    $evidence="unconfirmed", $rule=campaign$rule, $sub="remote",
	    $technique="T1595.001", $msg=describe_campaign(tracked, |sum$hosts|,
	    sum$last - sum$first));

	if ( |tracked$seen_ports| == 1 )
		for ( p in tracked$seen_ports )
			sum$alarm$p = p;

	Muster::observe(sum);

	# There is no id if an exemption or a policy has dropped the alarm.
	if ( campaign?$id )
		{
		for ( _, activity in tracked$unlogged )
			{
			activity$campaign = campaign$id;
			Muster::observe(activity);
			}

		Muster::State::put(cat(campaign_prefix, key), campaign,
		    Muster::incident_idle_timeout);
		}

	tracked$unlogged = vector();
	}

function notice_is_due(campaign: Campaign, now: time): bool
	{
	return campaign?$id
	    || zeek_is_terminating()
	    || now - campaign$last >= campaign_pause
	    || now - campaign$founded >= max_notice_delay;
	}

function tend_campaigns()
	{
	local now = Muster::Runtime::now();
	local ended: vector of addr = vector();

	for ( key, tracked in campaigns )
		if ( |tracked$unlogged| > 0 )
			{
			if ( notice_is_due(tracked$campaign, now) )
				log_campaign(key, tracked);
			}
		else if ( now - tracked$campaign$last > Muster::incident_idle_timeout )
			ended += key;

	for ( _, key in ended )
		delete campaigns[key];
	}

hook Muster::activity_received(info: Muster::IncidentInfo,
    activity: Muster::Activity)
	{
	if ( info$note != Muster::Distributed_Scan )
		return;

	local key = Muster::Runtime::source_key(info$src);

	if ( key in campaigns )
		campaigns[key]$campaign$id = info$id;
	}

hook Muster::notice_policy(info: Muster::IncidentInfo, alarm: Muster::Alarm,
    n: Notice::Info) &priority=10
	{
	if ( n$note == Muster::Scan_Participant )
		break;

	local key = Muster::Runtime::source_key(info$src);

	if ( n$note != Muster::Distributed_Scan || key !in campaigns )
		return;

	n$n = campaigns[key]$campaign$sources;

	if ( n$ts > alarm$ts )
		n$msg = describe_campaign(campaigns[key], info$hosts, info$last - info$first);
	}

hook Muster::Runtime::expire()
	{
	if ( |campaigns| > 0 )
		tend_campaigns();
	}

# After the last update of a proxy in this process.
hook Muster::Runtime::stop_detectors() &priority=-7
	{
	tend_campaigns();
	}

event zeek_init()
	{
	for ( _, key in Muster::State::keys(campaign_prefix) )
		{
		local kept = Muster::State::get(key, Campaign);

		if ( kept$valid )
			open_campaign(kept$v as Campaign);
		}
	}
