##! A worker that stops hands its successes to the proxies, which keep its failures
##! and would otherwise take its clients for scanners.

@load ./messages

module Muster::Scans;

@if ( Muster::Runtime::is_worker )
# Last, so that it holds up no alarm, and a proxy knows which sources have failures.
hook Muster::Runtime::stop_link() &priority=-5
	{
	local by_proxy: table[string] of Answers;

	for ( proxy in routes )
		by_proxy[proxy] = table();

	# Also sources with no failure here, since another worker may have seen those.
	local sources: set[addr] = table_keys(reached_by);

	for ( key in suspects )
		add sources[key];

	for ( key in sources )
		add_answer(by_proxy[route_of_bucket[fnv1a32(key) % buckets]$outbox$peer],
		    key);

	for ( proxy, answers in by_proxy )
		Cluster::publish(Cluster::node_topic(proxy), worker_stopping,
		    Muster::Runtime::this_node, answers);
	}
@endif

@if ( Muster::Runtime::is_proxy )
function keep_for_suspect(answers: Answers, key: addr): interval
	{
	return key in suspects ? Muster::scan_idle_timeout : 0sec;
	}

global handed_over: Answers &write_expire=Muster::scan_idle_timeout
    &expire_func=keep_for_suspect;

global stopped_workers: set[string];
global running_workers: set[string] &write_expire=10sec;

event worker_stopping(worker: string, answers: Answers)
	{
	local kept: Answers = table();

	for ( key, answer in answers )
		if ( |handed_over| + |kept| < Muster::max_successful_sources
		    || |probes_of(key)| > 0 )
			kept[key] = answer;

	merge_answers(handed_over, kept);
	add stopped_workers[worker];
	}

hook Muster::Link::caught_up(poll: Muster::Link::Poll)
	{
	if ( poll$envelope$link != "probes" )
		return;

	add running_workers[poll$envelope$node];
	delete stopped_workers[poll$envelope$node];
	}

hook suspect_forgotten(key: addr)
	{
	delete handed_over[key];
	}

hook closing_query(pending: OpenQuery)
	{
	if ( zeek_is_terminating() )
		{
		pending$awaited -= stopped_workers;

		# A worker that goes on sends its probes to the next proxy, which can ask it.
		if ( |pending$awaited & running_workers| > 0
		    || |pending$awaited| == |Muster::Runtime::workers| )
			break;
		}

	local more: Answers = table();

	for ( key in pending$query$sources )
		if ( key in handed_over )
			{
			more[key] = copy(handed_over[key]);

			# The worker may have answered with the same summary before it stopped.
			if ( key in pending$answers && |pending$answers[key]$summaries| > 0 )
				more[key]$summaries = vector();
			}

	merge_answers(pending$answers, more);
	}
@endif
