##! On proxies: the decision of a counter that has no function of its own, and the window.

@load ./updates

module Muster::Counting;

# Sums of fractions are not exact.
const rounding = 0.0001;

function offset_of(tally: Muster::Tally): double
	{
	local counter = owners[tally$owner]$counter;
	local distinct = |tally$successes|;

	# A full table does not tell how many different items there are.
	return counter$offset * ( distinct >= counter$max_successes ? tally$succeeded :
	    min_count(tally$succeeded, distinct * counter$max_repeats) );
	}

# So that attempts which anyone can forge do not add up to a block with one real one.
function main_evidence(failures: vector of Muster::Failure): string
	{
	local weights: table[string] of double &default=0.0;
	local main = "";

	for ( _, failure in failures )
		{
		local evidence = failure?$evidence ? failure$evidence : "";

		weights[evidence] += failure$weight;

		if ( weights[evidence] > weights[main] )
			main = evidence;
		}

	return main;
	}

function threshold_alarm(tally: Muster::Tally, failures: vector of
    Muster::Failure): Muster::Alarm
	{
	local counter = owners[tally$owner]$counter;
	local alarm = tally?$example ? tally$example : Muster::Alarm(
	    $note=counter$note, $src=tally$src);
	local evidence = main_evidence(failures);

	alarm$ts = failures[-1]$last;
	alarm$note = counter$note;
	alarm$src = tally$src;
	alarm$msg = fmt("%s failed at %s in %.0f s", alarm$src,
	    Muster::Runtime::plural(|failures|, "item"), alarm$ts -
	    failures[0]$last);

	if ( evidence != "" )
		alarm$evidence = evidence;

	return alarm;
	}

function Muster::decide_by_threshold(tally: Muster::Tally, slack: double)
    : Muster::Decision
	{
	local counter = owners[tally$owner]$counter;
	local needed = max_double(counter$threshold - rounding, offset_of(tally) +
	    slack + rounding);
	local failures: vector of Muster::Failure = vector();
	local times: vector of count = vector();
	local weight = 0.0;

	for ( [dst, p, item], failure in tally$failures )
		if ( [dst, p, item] !in tally$successes )
			{
			failures += failure;
			times += double_to_count(|failure$last| * 1e6);
			weight += failure$weight;
			}

	if ( weight < needed )
		return Muster::Decision();

	local oldest = 0;

	failures = failures[order(times)];
	weight = 0.0;

	for ( place, failure in failures )
		{
		weight += failure$weight;

		while ( failure$last - failures[oldest]$last > counter$window )
			{
			weight -= failures[oldest]$weight;
			++oldest;
			}

		if ( weight >= needed )
			return Muster::Decision($alarm=threshold_alarm(tally, failures[oldest : place +
			    1]));
		}

	return Muster::Decision();
	}

function forget_old_items(tally: Muster::Tally)
	{
	local counter = owners[tally$owner]$counter;
	local cutoff = tally$last - counter$window;

	if ( tally$first > cutoff - counter$window / 8 )
		return;

	local failures: Muster::Failures;
	local successes: Muster::Successes;

	for ( [dst, p, item], failure in tally$failures )
		if ( failure$last >= cutoff )
			failures[dst, p, item] = failure;

	for ( [dst, p, item], ts in tally$successes )
		if ( ts >= cutoff )
			successes[dst, p, item] = ts;

	# A full table has missed the recent ones.
	if ( |tally$successes| < counter$max_successes )
		tally$successes = successes;

	tally$succeeded = double_to_count(ceil(tally$succeeded * ( counter$window / (
	    tally$last - tally$first ) )));
	tally$failures = failures;
	tally$first = cutoff;
	}
