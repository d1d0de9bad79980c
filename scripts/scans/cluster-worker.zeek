##! On workers: what they hear from the proxies and the manager, and their answers.

@load ./routing

module Muster::Scans;

hook send_answer(query: Query, successes: Successes)
	{
	Cluster::publish(Cluster::node_topic(query$proxy), answer_sent, query$id,
	    Muster::Runtime::this_node, successes);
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
	local unasked: Successes = table();

	for ( key, reached in successes )
		if ( |reached$targets| >= Muster::successes_per_failure
		    || key in suspects
		    || key in young$first )
			unasked[key] = reached$targets;

	for ( _, proxy in Muster::Runtime::proxies )
		Cluster::publish(Cluster::node_topic(proxy), worker_stopping, unasked);
	}
