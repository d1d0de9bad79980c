##! On the manager: compares the workers' samples, and names what is wrong.

@load ./messages
@load ./balance

module Muster::Health;

type Samples: table[string] of Sample;

# Periods that some worker has not reported yet.
global open_periods: table[count] of Samples;
const max_open_periods = 8;
const after_all_periods = 0xffffffffffff;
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

function evaluate_period(period: count)
	{
	local samples = open_periods[period];

	delete open_periods[period];

	# Nothing else can be trusted while packets come twice.
	if ( ! Muster::check_health || evaluate_duplicates(samples) )
		return;

	evaluate_connections(samples);
	evaluate_feeds(samples);
	}

function evaluate_periods_before(limit: count)
	{
	local periods = table_keys(open_periods) as set[count] as vector of count;

	for ( _, period in sort(periods) as vector of count )
		if ( period < limit )
			evaluate_period(period);
	}

hook sample_taken(sample: Sample)
	{
	if ( sample$period !in open_periods )
		{
		if ( |open_periods| >= max_open_periods )
			evaluate_periods_before(after_all_periods);

		open_periods[sample$period] = table();
		}

	open_periods[sample$period][sample$node] = sample;

	if ( |open_periods[sample$period]| == worker_count )
		evaluate_period(sample$period);
	}

event sample_sent(sample: Sample)
	{
	hook sample_taken(sample);
	}

# A worker that is down or far behind is not waited for.
hook Muster::Runtime::each_second()
	{
	if ( |open_periods| > 0
	    && Muster::Runtime::now() > double_to_time(|health_period|) )
		evaluate_periods_before(period_at(Muster::Runtime::now() - health_period));
	}

hook Muster::Runtime::stop_detectors()
	{
	evaluate_periods_before(after_all_periods);
	}
