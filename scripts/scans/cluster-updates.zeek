##! The links between the proxies and the manager.

@load ../link
@load ./messages

module Muster::Scans;

# By peer.
global update_outboxes: table[string] of Muster::Link::Outbox;

event Muster::Scans::update_sent(envelope: Muster::Link::Envelope,
    update: Update) &group="Muster::remote"
	{
	if ( ! Muster::Link::accept(envelope) )
		return;

	if ( Muster::Runtime::is_manager )
		hook update_arrived(envelope$node, update);
	else
		hook update_restored(update);

	Muster::Link::acknowledge(envelope, Muster::Link::WITH_NEXT_POLL);
	}

function transmit_update(topic: string, envelope: Muster::Link::Envelope,
    update: any) &is_used
	{
	Cluster::publish(topic, update_sent, envelope, update as Update);
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	for ( _, outbox in update_outboxes )
		report$unsettled += |outbox$batches|;
	}

@if ( Muster::Runtime::is_proxy )
const max_update_batches = 400;

hook send_update(update: Update)
	{
	local outbox = update_outboxes[Muster::Runtime::manager];

	if ( |outbox$batches| < max_update_batches )
		Muster::Link::enqueue(outbox, update);
	else
		Muster::Runtime::evictions["scan_updates"] += 1;
	}

event zeek_init()
	{
	update_outboxes[Muster::Runtime::manager] = Muster::Link::open_outbox(
	    Muster::Link::Outbox($link="scan-updates",
	    $peer=Muster::Runtime::manager, $transmit=transmit_update));
	}
@endif

@if ( Muster::Runtime::is_manager )
# The run of each proxy that has been sent what was saved.
global restored_runs: table[string] of string &default="";

function restore_proxy(proxy: string, restarted: bool)
	{
	local outbox = update_outboxes[proxy];

	if ( restored_runs[proxy] == outbox$peer_run )
		return;

	restored_runs[proxy] = outbox$peer_run;

	for ( _, update in saved_updates(proxy) )
		Muster::Link::enqueue(outbox, update);
	}

event zeek_init()
	{
	for ( _, proxy in Muster::Runtime::proxies )
		update_outboxes[proxy] = Muster::Link::open_outbox(Muster::Link::Outbox(
		    $link="scan-restore", $peer=proxy,
		    $transmit=transmit_update, $on_answer=restore_proxy));
	}
@endif
