##! On the manager: a scanner that hides among decoys sends each probe from all of
##! their addresses at once, with the same source port. They share one notice.

@load ./campaigns

module Muster::Campaigns;

# Sources that sent the same probes.
type Twins: record {
	sources: count &default=1;
	# From the first of them that is reported on.
	tracked: Tracked &optional;
};

const min_shared_probes = 2;
const min_twins = 3;
const twin_gap = 1sec;

const max_openings = 20000;

type Opening: record {
	key: addr;
	ts: time;
};

# By target and source port.
global openings: table[addr, port, port] of Opening &write_expire=1min;
global twins_of: table[addr] of Twins &create_expire=10min;

function make_twins(key: addr, other: addr)
	{
	if ( key in twins_of && other in twins_of )
		return;

	if ( |twins_of| >= max_openings )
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

hook Muster::sighting_received(name: string, sighting: Muster::Sighting)
	{
	if ( name != "scans" || sighting$kind != "opening" )
		return;

	local key = Muster::Runtime::source_key(sighting$src);
	local shared: table[addr] of count &default=0;

	# Decoys come within a second of each other, so few of them lose anything.
	if ( |openings| >= max_openings )
		clear_table(openings);

	for ( [dst, p, _], failure in sighting$failures )
		{
		local from = failure$from;

		if ( [dst, p, from] in openings
		    && |failure$ts - openings[dst, p, from]$ts| <= |twin_gap| )
			++shared[openings[dst, p, from]$key];
		else if ( port_to_count(from) > 0 && ! is_icmp_port(from) )
			openings[dst, p, from] = Opening($key=key, $ts=failure$ts);
		}

	for ( other, number in shared )
		if ( other != key && number >= min_shared_probes )
			make_twins(key, other);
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
