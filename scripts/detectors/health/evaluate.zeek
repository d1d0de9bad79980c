##! On the manager: compares the workers' samples, and names what is wrong.

@load ./messages
@load ./balance

module Muster::Health;

type Samples: table[string] of Sample;

const worker_count = |Muster::Runtime::workers|;

# Of one worker's sampled connections, how many show a fault. A quiet worker's
# periods add up until there are enough to evaluate.
type Score: record {
	faulty: count &default=0;
	total: count &default=0;
};

global duplicate_scores: table[string] of Score &default_insert=Score();
global direction_scores: table[string] of Score &default_insert=Score();
global tunnel_scores: table[string] of Score &default_insert=Score();
const enough_connections = 20;

function mostly_faulty(score: Score, faulty: count, total: count): bool
	{
	score$faulty += faulty;
	score$total += total;

	if ( score$total < enough_connections )
		return F;

	local mostly = score$faulty * 2 > score$total;

	score$faulty = 0;
	score$total = 0;
	return mostly;
	}

# Adds *values* to *seen*, and those that were there already to *twice*.
function note_values(values: set[count], seen: set[count], twice: set[count])
	{
	twice += values & seen;
	seen += values;
	}

function evaluate_duplicates(samples: Samples): bool
	{
	local seen: set[count];
	local twice: set[count];
	local workers: vector of string = vector();

	for ( _, sample in samples )
		note_values(sample$first_packets, seen, twice);

	for ( node, sample in samples )
		if ( mostly_faulty(duplicate_scores[node], |sample$first_packets & twice|,
		    |sample$first_packets|) )
			workers += node;

	notice_health(Muster::Duplicate_Traffic, workers, "Workers get the same packets, so logs and alarms repeat. Likely cause: they share no PF_RING cluster or AF_PACKET fanout group, as when Zeek lacks PF_RING's libpcap or module. Run zeek-muster check.");
	return |workers| > 0;
	}

function evaluate_connections(samples: Samples)
	{
	local seen: set[count];
	local twice: set[count];
	local senders: set[string];
	local one_sided: vector of string = vector();
	local tunnelled: vector of string = vector();

	for ( node, sample in samples )
		{
		note_values(sample$one_sided, seen, twice);
		senders += sample$tunnel_senders as set[string];

		if ( mostly_faulty(direction_scores[node], |sample$one_sided|,
		    |sample$one_sided| + sample$two_sided) )
			one_sided += node;

		if ( mostly_faulty(tunnel_scores[node], |sample$tunnel_senders|, sample$tcp)
		    && |senders| > 0 )
			tunnelled += node;
		}

	notice_health(Muster::One_Sided_Traffic, one_sided, fmt("Most connections are seen in one direction only, so requests are missed. Likely cause: %s.",
	    |twice| > 0 ? "the two directions go to different workers, because the balancer's hash is not symmetric or they come in on different interfaces"
	    : "the tap or mirror port delivers one direction only, or routing is asymmetric"));
	notice_health(Muster::Untrusted_Tunnel, tunnelled, fmt("Most connections come out of tunnels from %s, so nothing in them is counted, mailed or blocked. If that is your own mirror, add it to Muster::trusted_tunnels.",
	    join_string_vec(( senders as vector of string )[:10], ", ")));
	}

function evaluate_period(periods: table[count] of Samples, period: count)
    : interval
	{
	# Nothing else can be trusted while packets come twice.
	if ( Muster::check_health && ! evaluate_duplicates(periods[period]) )
		{
		evaluate_connections(periods[period]);
		evaluate_feeds(periods[period]);
		}

	return 0sec;
	}

# Those that some worker has not reported yet. One that is down or far behind is not waited for.
global open_periods: table[count] of Samples &create_expire=2 * health_period
    &expire_func=evaluate_period &default_insert=table();

event sample_sent(sample: Sample)
	{
	hook sample_taken(sample);
	}

hook sample_taken(sample: Sample)
	{
	open_periods[sample$period][sample$node] = sample;

	if ( |open_periods[sample$period]| < worker_count )
		return;

	evaluate_period(open_periods, sample$period);
	delete open_periods[sample$period];
	}

hook Muster::Runtime::stop_detectors()
	{
	for ( period in open_periods )
		evaluate_period(open_periods, period);
	}
