##! On the manager: a scanner that hides among decoys sends each probe from all of
##! their addresses at once, with the same source port. They share one notice.

@load ./campaigns
@load ./report

module Muster::Scans;

# Sources that sent the same probes.
type Twins: record {
	sources: count &default=1;
	# From the first of them that is reported on.
	tracked: TrackedCampaign &optional;
};

const min_shared_probes = 2;
const min_twins = 3;
const twin_gap = 1sec;

# By target and source port. Only the newer of two generations is added to.
global openings: table[addr, port, port] of Probe;
global old_openings: table[addr, port, port] of Probe;
global openings_since = Muster::Runtime::time_zero;

global twins_of: table[addr] of Twins &create_expire=10min;

function turn_openings()
	{
	old_openings = openings;
	openings = table();
	openings_since = Muster::Runtime::now();
	}

function make_twins(key: addr, other: addr)
	{
	if ( key in twins_of && other in twins_of )
		return;

	if ( |twins_of| >= Muster::max_suspects )
		{
		Muster::Runtime::evictions["decoys"] += 1;
		return;
		}

	local twins = key in twins_of ? twins_of[key] : other in twins_of ?
	    twins_of[other] : Twins();

	++twins$sources;
	twins_of[key] = twins;
	twins_of[other] = twins;
	}

function take_opening(probes: vector of Probe)
	{
	local key = Muster::Runtime::source_key(probes[0]$src);
	local shared: table[addr] of count &default=0;

	for ( _, probe in probes )
		{
		local generation = [probe$dst, probe$p, probe$from] in old_openings ?
		    old_openings : openings;

		if ( [probe$dst, probe$p, probe$from] in generation
		    && |probe$ts - generation[probe$dst, probe$p, probe$from]$ts| <= |twin_gap| )
			++shared[Muster::Runtime::source_key(generation[probe$dst, probe$p,
			    probe$from]$src)];
		else if ( port_to_count(probe$from) > 0 && ! is_icmp_port(probe$from) )
			{
			delete old_openings[probe$dst, probe$p, probe$from];
			openings[probe$dst, probe$p, probe$from] = probe;
			}
		}

	for ( other, number in shared )
		if ( other != key && number >= min_shared_probes )
			make_twins(key, other);

	if ( |openings| * 2 >= Muster::max_suspects )
		turn_openings();
	}

hook update_arrived(proxy: string, update: Update)
	{
	for ( _, probes in update$openings )
		take_opening(probes);
	}

function is_decoy(key: addr): bool
	{
	return key in twins_of
	    && twins_of[key]$sources >= min_twins
	    && ( twins_of[key]?$tracked || has_room_for_campaign() );
	}

hook Muster::notice_policy(info: Muster::IncidentInfo, alarm: Muster::Alarm,
    n: Notice::Info) &priority=5
	{
	if ( n$note in scan_notes && is_decoy(Muster::Runtime::source_key(info$src)) )
		break;
	}

hook Muster::activity_received(info: Muster::IncidentInfo,
    activity: Muster::Activity)
	{
	local key = Muster::Runtime::source_key(info$src);

	if ( ! activity?$alarm || info$note !in scan_notes || ! is_decoy(key) )
		return;

	local twins = twins_of[key];

	if ( ! twins?$tracked )
		twins$tracked = open_campaign(Campaign($rule="decoys", $src=info$src,
		    $founded=info$last, $last=info$last));

	# Its own incident has counted these probes, so they are only a lower bound.
	join(twins$tracked, Muster::Activity($note=info$note, $src=info$src,
	    $first=activity$first, $last=activity$last, $min_probes=info$probes,
	    $hosts=copy(activity$hosts), $ports=copy(activity$ports)), T);
	delete twins_of[key];
	}

hook Muster::Runtime::expire()
	{
	if ( |openings| + |old_openings| > 0
	    && Muster::Runtime::now() - openings_since >= 1min )
		turn_openings();
	}
