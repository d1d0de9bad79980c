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

global fault_totals = Telemetry::register_counter_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_capture_faults", $unit="",
    $label_names=vector("note"),
    $help_text="Health checks that found this fault"));

# Prometheus sees a first increase only if it has seen the zero.
event zeek_init()
	{
	for ( note in set(Muster::Duplicate_Traffic, Muster::One_Sided_Traffic,
	    Muster::Unbalanced_Workers, Muster::Untrusted_Tunnel) )
		Telemetry::counter_family_inc(fault_totals, vector(cat(note)), 0.0);
	}

function notice_health(note: Notice::Type, workers: vector of string,
    msg: string)
	{
	Telemetry::counter_family_inc(fault_totals, vector(cat(note)));

	if ( Muster::State::take_turn(cat("Muster/health/", note),
	    Muster::Runtime::now(), 1, Muster::incident_renotice_interval) > 0 )
		Muster::Delivery::raise_notice(Notice::Info($note=note, $msg=msg, $n=|workers|,
		    $sub=join_string_vec(sort(workers, strcmp), ",")));
	}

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

function seen_twice(sets: vector of set[count]): set[count]
	{
	local seen: set[count];
	local twice: set[count];

	for ( _, values in sets )
		for ( value in values )
			if ( value in seen )
				add twice[value];
			else
				add seen[value];

	return twice;
	}

function evaluate_duplicates(samples: Samples): bool
	{
	local sets: vector of set[count] = vector();
	local workers: vector of string = vector();

	for ( _, sample in samples )
		sets += sample$first_packets;

	local twice = seen_twice(sets);

	for ( node, sample in samples )
		if ( mostly_faulty(duplicate_scores[node], |sample$first_packets & twice|,
		    |sample$first_packets|) )
			workers += node;

	if ( |workers| > 0 )
		notice_health(Muster::Duplicate_Traffic, workers, "Workers get the same packets, so logs and alarms repeat. Likely cause: they share no PF_RING cluster or AF_PACKET fanout group, as when Zeek lacks PF_RING's libpcap or module. Run zeek-muster check.");

	return |workers| > 0;
	}

function evaluate_directions(samples: Samples)
	{
	local sets: vector of set[count] = vector();
	local workers: vector of string = vector();

	for ( node, sample in samples )
		{
		sets += sample$one_sided;

		if ( mostly_faulty(direction_scores[node], |sample$one_sided|,
		    |sample$one_sided| + sample$two_sided) )
			workers += node;
		}

	if ( |workers| == 0 )
		return;

	local cause = |seen_twice(sets)| > 0 ? "the two directions go to different workers, because the balancer's hash is not symmetric or they come in on different interfaces"
	    : "the tap or mirror port delivers one direction only, or routing is asymmetric";

	notice_health(Muster::One_Sided_Traffic, workers, fmt("Most connections are seen in one direction only, so requests are missed. Likely cause: %s.",
	    cause));
	}

function evaluate_tunnels(samples: Samples)
	{
	local workers: vector of string = vector();
	local senders: set[string];

	for ( node, sample in samples )
		if ( mostly_faulty(tunnel_scores[node], |sample$tunnel_senders|, sample$tcp) )
			{
			workers += node;

			for ( _, sender in sample$tunnel_senders )
				if ( |senders| < 10 )
					add senders[cat(sender)];
			}

	if ( |senders| > 0 )
		notice_health(Muster::Untrusted_Tunnel, workers, fmt("Most connections come out of tunnels from %s, so nothing in them is counted, mailed or blocked. If that is your own mirror, add it to Muster::trusted_tunnels.",
		    join_string_set(senders, ", ")));
	}

function evaluate_period(period: count)
	{
	local samples = open_periods[period];

	delete open_periods[period];

	# Nothing else can be trusted while packets come twice.
	if ( ! Muster::check_health || evaluate_duplicates(samples) )
		return;

	evaluate_directions(samples);
	evaluate_tunnels(samples);

	for ( _, imbalance in imbalances(samples) )
		notice_health(Muster::Unbalanced_Workers, imbalance$workers, imbalance$msg);
	}

function evaluate_periods_before(limit: count)
	{
	local due: vector of count = vector();

	for ( period in open_periods )
		if ( period < limit )
			due += period;

	sort(due);

	for ( _, period in due )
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
