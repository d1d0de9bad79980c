##! On the manager: keeps every worker told of the known scanners.

@load ./report

module Muster::Scans;

# A worker further behind than this gets the whole list when it is back.
const max_scanner_batches = 1000;

global to_workers: table[string] of Muster::Link::Outbox;
global workers_behind: set[string];
global unsent_scanners: vector of Scanner;

function transmit_scanners(topic: string, envelope: Muster::Link::Envelope,
    known: any)
	{
	Cluster::publish(topic, scanners_sent, envelope, known as vector of Scanner);
	}

function worker_answered(worker: string, restarted: bool)
	{
	if ( ! restarted && worker !in workers_behind )
		return;

	local known: vector of Scanner = vector();
	local sent = 0;

	delete workers_behind[worker];

	for ( _, info in Muster::Incidents::open_incidents([::]/0) )
		if ( info$note in scan_notes )
			known += scanner_of(info);

	while ( sent < |known| )
		{
		Muster::Link::enqueue(to_workers[worker], known[sent : sent + batch_size]);
		sent += batch_size;
		}
	}

hook send_scanner(scanner: Scanner)
	{
	unsent_scanners += scanner;
	}

hook Muster::Runtime::flush()
	{
	if ( |unsent_scanners| == 0 )
		return;

	for ( worker, outbox in to_workers )
		{
		if ( |outbox$batches| >= max_scanner_batches )
			{
			Muster::Link::discard(outbox);
			add workers_behind[worker];
			}

		if ( worker !in workers_behind )
			Muster::Link::enqueue(outbox, unsent_scanners);
		}

	unsent_scanners = vector();
	}

# These links are mostly idle, so reports rather than polls show who is back.
event Muster::Delivery::report_sent(report: Muster::Delivery::Report)
    &group="Muster::remote"
	{
	local node = report$ledger$node;

	if ( node in to_workers
	    && ( to_workers[node]$peer_run != report$ledger$run || node in workers_behind ) )
		Muster::Link::poll(to_workers[node]);
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |unsent_scanners|;

	for ( _, outbox in to_workers )
		report$unsettled += |outbox$batches|;
	}

event zeek_init()
	{
	# Incidents may have been restored.
	for ( _, worker in Muster::Runtime::workers )
		add workers_behind[worker];

	for ( _, worker in Muster::Runtime::workers )
		to_workers[worker] = Muster::Link::open_outbox(Muster::Link::Outbox(
		    $link="scanners", $peer=worker, $transmit=transmit_scanners,
		    $on_answer=worker_answered, $polls_when_idle=F));
	}
