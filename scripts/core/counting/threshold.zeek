##! On proxies: the decision of a counter that has no function of its own.

@load ./report

module Muster::Counting;

function Muster::attempts_in_order(tally: Muster::Tally): vector of
    Muster::Attempt
	{
	local all = table_values(tally$attempts) as vector of Muster::Attempt;
	local times: vector of count = vector();

	for ( _, attempt in all )
		times += double_to_count(|attempt$ts| * 1e6);

	return all[order(times)];
	}

function Muster::decide_by_threshold(tally: Muster::Tally, slack: double)
    : Muster::Decision
	{
	local counter = counters[tally$name]$counter;
	local repeats: table[string] of count &default=0;
	local weights: table[string] of double &default=0.0;
	local by_evidence: table[string] of double &default=0.0;
	local alarm = Muster::Alarm($note=counter$note, $src=tally$src);
	local crossed = tally$last;
	local evidence = "";
	local gap = slack + 2 * rounding;

	forget_before(tally, tally$last - counter$window);

	for ( [_, _, item, _], ts in tally$successes )
		if ( tally$last - ts <= counter$window
		    && ( ++repeats[item] <= counter$max_repeats || item == "" ) )
			gap += counter$offset;

	gap = max_double(gap, counter$threshold);

	# The evidence is that of most, so that forged attempts do not add up to a block with one real one.
	for ( _, attempt in Muster::attempts_in_order(tally) )
		if ( attempt$item !in repeats && attempt$weight > weights[attempt$item] )
			{
			if ( attempt?$about && ( gap > rounding || ! alarm?$ts ) )
				alarm = attempt$about;

			crossed = gap > rounding ? attempt$ts : crossed;
			gap -= attempt$weight - weights[attempt$item];
			by_evidence[attempt$evidence] += attempt$weight - weights[attempt$item];
			weights[attempt$item] = attempt$weight;
			evidence = by_evidence[attempt$evidence] > by_evidence[evidence] ?
			    attempt$evidence : evidence;
			}

	if ( gap > rounding )
		return Muster::Decision($gap=gap);

	# The successes that follow the latest failures may still come.
	if ( crossed > tally$crossed )
		return Muster::Decision($again=( tally$crossed = crossed ) + counter$delay);

	alarm$ts = crossed;
	alarm$note = counter$note;
	alarm$msg = fmt("%s failed at %s in %.0f s", alarm$src,
	    Muster::Runtime::plural(|weights|, "item"), tally$last -
	    tally$first);
	alarm$evidence = evidence;

	if ( evidence == "" )
		delete alarm$evidence;

	return Muster::Decision($alarm=alarm);
	}
