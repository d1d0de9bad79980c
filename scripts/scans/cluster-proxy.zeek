##! On proxies: takes the workers' probes, and sees each query through.

@load ./evaluate

module Muster::Scans;

# How many heartbeats the other workers get after the first has answered.
const answer_patience = 4 &redef;

event probes_sent(envelope: Muster::Link::Envelope, probes: vector of Probe)
    &group="Muster::remote"
	{
	if ( ! Muster::Link::accept(envelope) )
		return;

	for ( _, probe in probes )
		{
		local key = Muster::Runtime::source_key(probe$src);

		if ( ( key !in reported || probe$ts - reported[key] > reported_margin )
		    && remember(key, probe) )
			await_review(key, probe);
		}

	Muster::Link::acknowledge(envelope, Muster::Link::WITH_NEXT_POLL);
	}

event learned_sent(envelope: Muster::Link::Envelope, learned: Learned)
    &group="Muster::remote"
	{
	if ( ! Muster::Link::accept(envelope) )
		return;

	take_learned(learned);
	Muster::Link::acknowledge(envelope, Muster::Link::WITH_NEXT_POLL);
	}

hook send_query(query: Query, workers: set[string])
	{
	if ( |workers| == |Muster::Runtime::workers| )
		Cluster::publish(Cluster::worker_topic, query_sent, query);
	else
		for ( worker in workers )
			Cluster::publish(Cluster::node_topic(worker), query_sent, query);
	}

hook send_reset(key: addr)
	{
	Cluster::publish(Cluster::worker_topic, reset_sent, key);
	}

event answers_sent(id: string, worker: string, answers: Answers)
	{
	take_answers(id, worker, answers);
	}

hook Muster::Runtime::each_second()
	{
	local overdue: vector of OpenQuery = vector();

	for ( _, pending in open_queries )
		{
		# With no answer at all it is this proxy that is cut off, and it waits.
		if ( |pending$awaited| < |Muster::Runtime::workers|
		    && ++pending$waited > answer_patience )
			overdue += pending;
		else if ( current_time() - pending$asked >= ask_again_after )
			{
			pending$asked = current_time();
			hook send_query(pending$query, pending$awaited);
			}
		}

	for ( _, pending in overdue )
		close_query(pending);
	}
