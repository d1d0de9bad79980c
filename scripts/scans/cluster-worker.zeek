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
