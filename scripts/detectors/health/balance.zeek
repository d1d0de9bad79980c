##! On the manager: finds feeds whose load is shared badly.
##!
##! No hash can split one large transfer or one pair of hosts, so those are no
##! fault: packets and connections must both be uneven, and the busiest worker's
##! connections must be ones that could have been told apart.

@load ./notices

module Muster::Health;

# Each worker's counts since its feed was last evaluated.
type Loads: table[string] of Sample;

global feed_loads: table[string] of Loads;

# Small numbers are uneven by chance, and a quiet feed is evaluated thousands of times
# a day. So few will do only the first time, or where a tunnel gives a cause.
const few_per_worker = 20;
const many_per_worker = 300;
global feeds_evaluated: set[string];
global times_uneven: table[string] of count &default=0;

# A worker may get between these multiples of an even share.
const lightest_share = 0.25;
const heaviest_share = 3.0;

function add_load(loads: Loads, sample: Sample)
	{
	if ( sample$node !in loads )
		{
		loads[sample$node] = sample;
		return;
		}

	local load = loads[sample$node];

	load$packets += sample$packets;
	load$connections += sample$connections;
	load$sampled += sample$sampled;
	load$tunnelled += sample$tunnelled;
	load$separable += sample$separable;
	}

# False if a worker started after the others had begun to get traffic.
function all_were_capturing(samples: Loads): bool
	{
	for ( _, early in samples )
		for ( _, late in samples )
			if ( early?$first_connection
			    && early$first_connection < late$capturing_since )
				return F;

	return T;
	}

function evaluate_feed(feed: string)
	{
	local loads = feed_loads[feed];
	local packets = 0.0;
	local connections = 0.0;
	local busiest = "";
	local uneven: vector of string = vector();

	for ( node, load in loads )
		{
		packets += load$packets;
		connections += load$connections;

		if ( busiest == "" || load$packets > loads[busiest]$packets )
			busiest = node;
		}

	local top = loads[busiest];
	local is_tunnelled = top$tunnelled * 2 > top$sampled;
	local enough = feed !in feeds_evaluated || is_tunnelled ? few_per_worker :
	    many_per_worker;

	if ( connections < enough * |loads| || packets == 0 )
		return;

	for ( node, load in loads )
		{
		local by_packets = load$packets * |loads| / packets;
		local by_connections = load$connections * |loads| / connections;

		if ( max_double(by_packets, by_connections) < lightest_share
		    || min_double(by_packets, by_connections) > heaviest_share )
			uneven += node;
		}

	# Some workers read a burst at a period's end only in the next, so that one must confirm it.
	if ( |uneven| > 0 && ++times_uneven[feed] == 1 )
		return;

	times_uneven[feed] = |uneven| > 0 ? 1 : 0;
	delete feed_loads[feed];
	add feeds_evaluated[feed];

	if ( top$separable < few_per_worker || top$separable * 2 < top$sampled )
		return;

	local cause = is_tunnelled ? "a tunnel is hashed by its outer addresses; see zeek-muster config --capture erspan, or use an inner- PFRINGClusterType"
	    : "a worker has no queue or fanout slot of its own, or the hash cannot parse the frames. Run zeek-muster check";

	notice_health(Muster::Unbalanced_Workers, uneven, fmt("%s gets %.0f%% of the packets that %d workers share on %s. Likely cause: %s.",
	    busiest, 100 * top$packets / packets, |loads|, feed, cause));
	}

function evaluate_feeds(samples: table[string] of Sample)
	{
	local feeds: table[string] of Loads &default_insert=table();

	for ( node, sample in samples )
		if ( sample$feed != "" )
			feeds[sample$feed][node] = sample;

	for ( feed, latest in feeds )
		if ( ! all_were_capturing(latest) )
			delete feed_loads[feed];
		else
			{
			if ( feed !in feed_loads || |feed_loads[feed]| != |latest| )
				feed_loads[feed] = table();

			for ( _, sample in latest )
				add_load(feed_loads[feed], sample);

			evaluate_feed(feed);
			}
	}
