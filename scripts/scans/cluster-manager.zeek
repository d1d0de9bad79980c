##! On the manager: keeps every worker told of the known scanners.

@load ./report

module Muster;

# A worker further behind than this gets the whole list when it is back.
const max_wanted_batches = 1000;

global to_workers: table[string] of Outbox;
global workers_behind: set[string];
global wanted_unsent: vector of Wanted;

function transmit_wanted(topic: string, envelope: Envelope, wanted: any)
	{
	Cluster::publish(topic, Muster::wanted_batch, envelope, wanted as vector of
	    Wanted);
	}

function send_wanted(wanted: Wanted)
	{
	wanted_unsent += wanted;
	}

function send_whole_list(outbox: Outbox)
	{
	local wanted: vector of Wanted = vector();

	for ( _, incident in incidents )
		{
		if ( incident$kind == scan_kind )
			wanted += wanted_for(incident);

		if ( |wanted| == batch_size )
			{
			post(outbox, wanted);
			wanted = vector();
			}
		}

	if ( |wanted| > 0 )
		post(outbox, wanted);
	}

hook tick() &priority=-5
	{
	if ( |wanted_unsent| == 0 )
		return;

	for ( worker, outbox in to_workers )
		{
		if ( |outbox$batches| >= max_wanted_batches )
			{
			discard_batches(outbox);
			add workers_behind[worker];
			}

		if ( worker !in workers_behind )
			post(outbox, wanted_unsent);
		}

	wanted_unsent = vector();
	}

event Muster::node_report(report: Report)
	{
	local node = report$ledger$node;

	if ( node in to_workers && to_workers[node]$peer_run != report$ledger$run )
		poll_peer(to_workers[node]);
	}

hook peer_restarted(outbox: Outbox)
	{
	if ( outbox$link == "wanted" )
		add workers_behind[outbox$peer];
	}

hook peer_answered(outbox: Outbox)
	{
	if ( outbox$link == "wanted" && outbox$peer in workers_behind )
		{
		delete workers_behind[outbox$peer];
		send_whole_list(outbox);
		}
	}

hook reporting(report: Report)
	{
	report$unsettled += |wanted_unsent|;

	for ( _, outbox in to_workers )
		report$unsettled += |outbox$batches|;
	}

event zeek_init()
	{
	for ( _, worker in nodes_in_role(Cluster::WORKER) )
		to_workers[worker] = open_outbox(Outbox($link="wanted", $peer=worker,
		    $transmit=transmit_wanted, $polls_when_idle=F));
	}
