##! Reliable one-way links between nodes, on top of events that may be dropped.
##!
##! A sender numbers its batches and keeps them until the receiver calls them
##! safe. The receiver takes them in order only. Once a second the sender polls
##! with the last number that it sent; as events keep their order, a receiver
##! that has less has lost some, and the sender goes back. A silent receiver is
##! therefore sent polls alone, and no queue fills with repeats. An event costs far
##! more than what it carries, so most receipts wait for a poll.

@load ./node
@load ./clock

module Muster;

# Travels with every batch and poll.
type Envelope: record {
	link: string;
	node: string;
	run: string;
	seq: count;
	# All batches up to this one are safe; a new receiver starts after it.
	safe: count;
};

type Receipt: record {
	link: string;
	node: string;
	run: string;
	sender_run: string;
	received: count;
	safe: count;
	has_room: bool;
	# Set when a poll showed a gap: the attempt that the poll belonged to.
	gap_in: count &optional;
};

type Outbox: record {
	link: string;
	peer: string;
	# Publishes one batch. Each link has its own event, typed for its batches.
	transmit: function(topic: string, envelope: Envelope, batch: any);
	# False if the link's owner has another way to notice that the peer restarted.
	polls_when_idle: bool &default=T;

	batches: table[count] of any &default=table();
	# The numbers of the last batch posted, sent, received and made safe.
	posted: count &default=0;
	sent: count &default=0;
	received: count &default=0;
	safe: count &default=0;
	highest_sent: count &default=0;

	attempt: count &default=0;
	peer_run: string &default="";
	peer_has_room: bool &default=F;
	heard: time &default=double_to_time(0);
};

type Inbox: record {
	link: string;
	node: string;
	run: string;
	received: count &default=0;
	safe: count &default=0;
	# The same two as of the last receipt.
	told_received: count &default=0;
	told_safe: count &default=0;
	heard: time &default=double_to_time(0);
};

# These run on the sender.
global batch_safe: hook(outbox: Outbox, batch: any);
global batch_resent: hook(outbox: Outbox, batch: any);
global peer_answered: hook(outbox: Outbox);
global peer_restarted: hook(outbox: Outbox);

global link_poll: event(envelope: Envelope, attempt: count, replay_clock: time)
    &is_used;
global link_receipt: event(receipt: Receipt) &is_used;

# Batches on their way per link. Hundreds of senders still fit the backends' default queues.
const link_window = 16;
const batches_per_receipt = link_window / 2;

# Old runs are remembered so that their stragglers are known as repeats.
const runs_per_node = 4;

global outboxes: table[string, string] of Outbox;
global inboxes: table[string, string] of table[string] of Inbox;

# The links on which this node takes no more batches for now.
global full_links: set[string];

# When each node last polled this one.
global last_polled_by: table[string] of time;

# Grows with every batch, so that a settled cluster can be told from a busy one.
global link_activity = 0;

function envelope_for(outbox: Outbox, seq: count): Envelope
	{
	return Envelope($link=outbox$link, $node=this_node, $run=this_run, $seq=seq,
	    $safe=outbox$safe);
	}

function send_through(outbox: Outbox, last: count)
	{
	while ( outbox$sent < last )
		{
		local seq = ++outbox$sent;

		if ( seq <= outbox$highest_sent )
			hook batch_resent(outbox, outbox$batches[seq]);
		else
			outbox$highest_sent = seq;

		outbox$transmit(Cluster::node_topic(outbox$peer), envelope_for(outbox, seq),
		    outbox$batches[seq]);
		}
	}

function pump(outbox: Outbox)
	{
	if ( outbox$peer_has_room )
		send_through(outbox, min_count(outbox$posted, outbox$received + link_window));
	}

# What this node found up to this time has been sent. The others
# expire their state by it, so it must not run ahead of a batch.
global sent_until = double_to_time(0);

# Posts the open batches at the end of a tick. Break early to let them fill.
global posting: hook() &is_used;

@if ( clustered )
hook tick() &priority=-10
	{
	if ( ! hook posting() )
		return;

	local backed_up = F;

	for ( _, outbox in outboxes )
		backed_up = backed_up || outbox$sent < outbox$posted;

	if ( ! backed_up )
		sent_until = handled_until;
	}
@endif

function poll_peer(outbox: Outbox)
	{
	local replay_clock = reading_traces() || ( replaying && is_proxy ) ? sent_until :
	    double_to_time(-1);

	Cluster::publish(Cluster::node_topic(outbox$peer), Muster::link_poll,
	    envelope_for(outbox, outbox$sent), outbox$attempt, replay_clock);
	}

function open_outbox(outbox: Outbox): Outbox &is_used
	{
	outboxes[outbox$link, outbox$peer] = outbox;
	return outbox;
	}

function post(outbox: Outbox, batch: any) &is_used
	{
	++link_activity;
	++outbox$posted;
	outbox$batches[outbox$posted] = batch;
	pump(outbox);
	}

# While batches wait to be sent, it is better to fill the next one than to post it.
function is_backed_up(outbox: Outbox): bool &is_used
	{
	return outbox$sent < outbox$posted;
	}

function go_back_to(outbox: Outbox, seq: count)
	{
	outbox$sent = seq;
	outbox$received = seq;
	++outbox$attempt;
	}

# Gives what is not yet safe to another node, once that node has answered.
function redirect(outbox: Outbox, peer: string) &is_used
	{
	delete outboxes[outbox$link, outbox$peer];
	outbox$peer = peer;
	outbox$peer_run = "";
	outbox$peer_has_room = F;
	go_back_to(outbox, outbox$safe);
	poll_peer(open_outbox(outbox));
	}

# Drops what is not yet safe, for a sender that can make it again.
function discard_batches(outbox: Outbox) &is_used
	{
	clear_table(outbox$batches);
	outbox$safe = outbox$posted;
	go_back_to(outbox, outbox$posted);
	}

event Muster::link_receipt(receipt: Receipt)
	{
	if ( receipt$sender_run != this_run
	    || [receipt$link, receipt$node] !in outboxes )
		return;

	local outbox = outboxes[receipt$link, receipt$node];
	local restarted = outbox$peer_run != "" && outbox$peer_run != receipt$run;

	outbox$peer_run = receipt$run;
	outbox$peer_has_room = receipt$has_room;
	outbox$heard = current_time();

	while ( outbox$safe < receipt$safe )
		{
		++outbox$safe;
		hook batch_safe(outbox, outbox$batches[outbox$safe]);
		delete outbox$batches[outbox$safe];
		}

	local received = max_count(receipt$received, outbox$safe);

	if ( restarted || ( receipt?$gap_in && receipt$gap_in == outbox$attempt ) )
		go_back_to(outbox, received);

	outbox$received = received;
	outbox$sent = max_count(outbox$sent, received);

	if ( restarted )
		hook peer_restarted(outbox);

	hook peer_answered(outbox);
	pump(outbox);
	}

function inbox_for(link: string, node: string, run: string): Inbox
	{
	if ( [link, node] !in inboxes )
		inboxes[link, node] = table();

	local runs = inboxes[link, node];

	if ( run !in runs )
		{
		local stalest = "";

		for ( other, inbox in runs )
			if ( stalest == "" || inbox$heard < runs[stalest]$heard )
				stalest = other;

		if ( |runs| >= runs_per_node )
			delete runs[stalest];

		runs[run] = Inbox($link=link, $node=node, $run=run);
		}

	runs[run]$heard = current_time();
	return runs[run];
	}

function inbox_of(envelope: Envelope): Inbox
	{
	local inbox = inbox_for(envelope$link, envelope$node, envelope$run);

	inbox$safe = max_count(inbox$safe, envelope$safe);
	inbox$received = max_count(inbox$received, envelope$safe);
	return inbox;
	}

function receipt_for(inbox: Inbox): Receipt
	{
	inbox$told_received = inbox$received;
	inbox$told_safe = inbox$safe;
	return Receipt($link=inbox$link, $node=this_node, $run=this_run,
	    $sender_run=inbox$run, $received=inbox$received, $safe=inbox$safe,
	    $has_room=inbox$link !in full_links);
	}

function send_receipt(inbox: Inbox)
	{
	Cluster::publish(Cluster::node_topic(inbox$node), Muster::link_receipt,
	    receipt_for(inbox));
	}

# True if this is the next batch, which the caller must then use and confirm.
function take_batch(envelope: Envelope): bool &is_used
	{
	local inbox = inbox_of(envelope);

	if ( envelope$seq != inbox$received + 1 )
		return F;

	++link_activity;
	++inbox$received;

	if ( inbox$received - inbox$told_received >= batches_per_receipt )
		send_receipt(inbox);

	return T;
	}

# The sender may forget this batch and all before it, and hears so with the next receipt.
function mark_safe(envelope: Envelope): Inbox
	{
	local inbox = inbox_of(envelope);

	inbox$safe = max_count(inbox$safe, envelope$seq);
	return inbox;
	}

# The same, but a sender that has paused or has many batches out is told at once.
function confirm(envelope: Envelope) &is_used
	{
	local inbox = mark_safe(envelope);

	if ( inbox$safe == inbox$received
	    || inbox$safe - inbox$told_safe >= batches_per_receipt )
		send_receipt(inbox);
	}

event Muster::link_poll(envelope: Envelope, attempt: count, replay_clock: time)
	{
	local inbox = inbox_of(envelope);
	local receipt = receipt_for(inbox);

	last_polled_by[envelope$node] = current_time();

	if ( inbox$received < envelope$seq )
		receipt$gap_in = attempt;
	else if ( replay_clock >= double_to_time(0) )
		note_replay_clock(envelope$node, replay_clock);

	Cluster::publish(Cluster::node_topic(inbox$node), Muster::link_receipt,
	    receipt);
	}

hook each_second()
	{
	for ( _, outbox in outboxes )
		if ( outbox$polls_when_idle
		    || outbox$safe < outbox$posted
		    || outbox$peer_run == "" )
			poll_peer(outbox);
	}

event Cluster::node_up(name: string, id: string)
	{
	for ( _, outbox in outboxes )
		if ( outbox$peer == name )
			poll_peer(outbox);
	}

# No receipt can arrive any more, so everything goes out at once.
event zeek_done() &priority=-20
	{
	local backlog = 0;

	for ( _, outbox in outboxes )
		{
		outbox$sent = outbox$received;
		backlog += outbox$posted - outbox$sent;
		send_through(outbox, outbox$posted);
		}

	# ZeroMQ gives a queue only half a second when it stops, and its hub in the
	# manager, which every event passes, none.
	if ( backlog > link_window || ( backlog > 0 && is_manager ) )
		sleep(min_interval(500msec + backlog * 10msec, 5sec));
	}
