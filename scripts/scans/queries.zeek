##! On proxies: asks the workers about the sources that await a decision.

@load ./updates

module Muster::Scans;

type OpenQuery: record {
	query: Query;
	# The workers that have not answered.
	awaited: set[string];
	answers: Answers &default=table();
	asked: time;
	# Heartbeats since the first answer.
	waited: count &default=0;
};

const max_open_queries = 200;

global open_queries: table[string] of OpenQuery;

# The sources for the next query, and when it is due.
global to_query: set[addr];
global next_due = Muster::Runtime::time_zero;

# May add answers, or break to leave the query's sources undecided.
global closing_query: hook(pending: OpenQuery);

# *share* is the part of the workers that answered.
global answered: hook(key: addr, due: time, answer: Answer, share: double);

function ask_about(key: addr, due: time)
	{
	add to_query[key];
	next_due = Muster::Runtime::later(next_due, due);
	}

function merge_answers(into: Answers, more: Answers)
	{
	for ( key, answer in more )
		{
		if ( key in into )
			{
			answer$reached += into[key]$reached;
			answer$stray_answers += into[key]$stray_answers;
			answer$summaries += into[key]$summaries;
			}

		into[key] = answer;
		}
	}

function close_query(pending: OpenQuery)
	{
	delete open_queries[pending$query$id];

	if ( ! hook closing_query(pending) )
		return;

	local share = 1.0 - |pending$awaited| / ( 1.0 * |Muster::Runtime::workers| );

	for ( key in pending$query$sources )
		hook answered(key, pending$query$due, key in pending$answers ?
		    pending$answers[key] : Answer(), share);
	}

function take_answers(id: string, worker: string, answers: Answers)
	{
	if ( id !in open_queries || worker !in open_queries[id]$awaited )
		return;

	local pending = open_queries[id];

	delete pending$awaited[worker];
	merge_answers(pending$answers, answers);

	if ( |pending$awaited| == 0 )
		close_query(pending);
	}

function new_query(sources: set[addr], due: time): Query
	{
	return Query($id=Muster::Runtime::new_id(), $proxy=Muster::Runtime::this_node,
	    $sources=sources, $due=due);
	}

function open_query(query: Query)
	{
	local pending = OpenQuery($query=query, $awaited=set(), $asked=current_time());

	for ( _, worker in Muster::Runtime::workers )
		add pending$awaited[worker];

	# The manager must hear of decoys before any of them is reported.
	flush_update();
	open_queries[query$id] = pending;
	hook send_query(query, pending$awaited);
	}

function open_next_query()
	{
	local query = new_query(to_query, next_due);

	to_query = set();
	next_due = Muster::Runtime::time_zero;
	open_query(query);
	}

function close_all_queries()
	{
	if ( |to_query| > 0 )
		open_next_query();

	for ( _, pending in copy(open_queries) )
		close_query(pending);
	}

hook Muster::Runtime::tick() &priority=5
	{
	if ( |to_query| > 0
	    && |open_queries| < max_open_queries
	    && Muster::backlog_has_room()
	    && ! zeek_is_terminating() )
		open_next_query();
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |to_query| + |open_queries| + unsent_entries;
	}

hook Muster::Runtime::stop_detectors() &priority=-2
	{
	close_all_queries();
	}
