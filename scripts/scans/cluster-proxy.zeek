##! On proxies: takes the workers' evidence, and sees each inquiry through.

@load ./judge

module Muster;

# A worker that has not polled for this long is not waited for.
const worker_patience = 3sec;

const ask_again_after = 2sec &redef;

global last_parting = double_to_time(0);

event Muster::evidence_batch(envelope: Envelope, probes: vector of Probe)
	{
	if ( ! take_batch(envelope) )
		return;

	for ( _, probe in probes )
		{
		local key = source_key(probe$src);

		if ( key !in reported )
			remember(key, probe);
		}

	mark_safe(envelope);
	}

function send_inquiry(inquiry: Inquiry, workers: set[string])
	{
	if ( |workers| == |all_workers| )
		Cluster::publish(Cluster::worker_topic, Muster::inquiry_opened, inquiry);
	else
		for ( worker in workers )
			Cluster::publish(Cluster::node_topic(worker), Muster::inquiry_opened,
			    inquiry);
	}

function send_pardon(key: addr)
	{
	Cluster::publish(Cluster::worker_topic, Muster::source_pardoned, key);
	}

event Muster::inquiry_answered(id: string, worker: string, successes: table[
    addr] of Targets)
	{
	take_answer(id, worker, successes);
	}

event Muster::worker_parting(successes: table[addr] of Targets)
	{
	last_parting = current_time();
	merge_successes(parting_successes, successes);
	}

# With no answer at all it is this proxy that is cut off, and it waits.
function only_absent_workers_remain(hearing: Hearing): bool
	{
	if ( ! hearing?$first_answer
	    || current_time() - hearing$first_answer < 1sec
	    || replaying )
		return F;

	local present = 0;

	for ( worker in hearing$awaited )
		if ( worker in last_polled_by
		    && current_time() - last_polled_by[worker] < worker_patience )
			++present;

	return present == 0;
	}

hook tick()
	{
	local finished: vector of Hearing = vector();

	for ( _, hearing in hearings )
		{
		if ( only_absent_workers_remain(hearing) )
			finished += hearing;
		else if ( current_time() - hearing$asked >= ask_again_after )
			{
			hearing$asked = current_time();
			send_inquiry(hearing$inquiry, hearing$awaited);
			}
		}

	for ( _, hearing in finished )
		close_inquiry(hearing);
	}

hook each_second()
	{
	local lapsed: vector of addr = vector();
	local cutoff = packet_time() - reported_memory;

	for ( key, when_reported in reported )
		if ( when_reported < cutoff )
			lapsed += key;

	for ( _, key in lapsed )
		delete reported[key];

	if ( current_time() - last_parting > 5min )
		clear_table(parting_successes);
	}

# A replay can pass minutes in an instant. The workers must not forget the
# successes of a source before they are asked for them.
hook tick()
	{
	if ( |accused| == 0 )
		none_accused_at = packet_time();

	handled_until = none_accused_at;

	for ( _, hearing in hearings )
		handled_until = min_time(handled_until, hearing$since);
	}
