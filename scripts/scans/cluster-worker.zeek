##! On workers: what they hear from the proxies and the manager, and their answers.

@load ./routing

module Muster::Scans;

hook send_answers(query: Query, answers: Answers)
	{
	Cluster::publish(Cluster::node_topic(query$proxy), answers_sent, query$id,
	    Muster::Runtime::this_node, answers);
	}

event query_sent(query: Query) &group="Muster::remote"
	{
	hold_query(query);
	}

event reset_sent(key: addr)
	{
	reset_source(key);
	}

event scanners_sent(envelope: Muster::Link::Envelope, known: vector of Scanner)
    &group="Muster::remote"
	{
	if ( ! Muster::Link::accept(envelope) )
		return;

	for ( _, scanner in known )
		learn_scanner(scanner);

	Muster::Link::acknowledge(envelope, Muster::Link::AT_ONCE);
	}

# The last probes may start queries that this worker will not live to answer.
hook Muster::Runtime::stop_detectors() &priority=-10
	{
	local unasked: Answers = table();

	for ( key, reached in reached_by )
		if ( |reached$targets| >= Muster::successes_per_failure
		    || key in young$first
		    || key in old$first )
			unasked[key] = Answer($reached=reached$targets);

	for ( key in suspects )
		add_answer(unasked, key);

	for ( _, proxy in Muster::Runtime::proxies )
		Cluster::publish(Cluster::node_topic(proxy), worker_stopping, unasked);
	}
