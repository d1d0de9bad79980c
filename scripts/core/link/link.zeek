##! Reliable one-way links between nodes, on top of events that may be dropped.
##!
##! A sender numbers its batches and keeps them until the receiver acks them. The
##! receiver accepts them in order only. Once a second the sender polls with the
##! last number that it sent. Events keep their order, so a receiver that has less
##! has lost some, and the sender goes back. A silent receiver is therefore sent
##! polls alone, and no queue fills with repeats.

@load ../runtime

module Muster::Link;

export {
	## Travels with every batch and poll.
	type Envelope: record {
		link: string;
		node: string;
		run: string;
		seq: count;
		## The last batch that was acked. A new receiver starts after it.
		acked: count;
	};

	type Poll: record {
		envelope: Envelope;
		peer: string;
		## How often the sender has gone back.
		attempt: count;
	};

	type Ack: record {
		link: string;
		node: string;
		run: string;
		sender_run: string;
		received: count;
		acked: count;
		has_room: bool;
		## Set if a poll showed a gap: the attempt that the poll belonged to.
		gap_in: count &optional;
	};

	## The sender's end. Its owner sets the fields up to *polls_when_idle*.
	type Outbox: record {
		link: string;
		peer: string;
		## Publishes a batch. Each link has an event that is typed for its batches.
		transmit: function(topic: string, envelope: Envelope, batch: any);
		on_ack: function(batch: any) &optional;
		on_resend: function(batch: any) &optional;
		on_answer: function(peer: string, restarted: bool) &optional;
		polls_when_idle: bool &default=T;

		## The batches that are not acked, and the last to reach each stage.
		batches: table[count] of any &default=table();
		enqueued: count &default=0;
		sent: count &default=0;
		received: count &default=0;
		acked: count &default=0;
		highest_sent: count &default=0;

		attempt: count &default=0;
		## Empty until the peer has answered.
		peer_run: string &default="";
		peer_has_room: bool &default=F;
		heard: time &default=Muster::Runtime::time_zero;
	};

	## How soon the sender hears of an ack. An event costs more than its content.
	type Urgency: enum {
		AT_ONCE,
		UNLESS_BUSY,
		WITH_NEXT_POLL
	};

	## On the sender: starts a link.
	global open_outbox: function(outbox: Outbox): Outbox;

	## On the sender: sends a batch when the receiver has room for it.
	global enqueue: function(outbox: Outbox, batch: any);

	## On the sender: asks now what the receiver has.
	global poll: function(outbox: Outbox);

	## On the sender: gives the batches that are not acked to another node.
	global redirect: function(outbox: Outbox, peer: string);

	## On the sender: drops the batches that are not acked.
	global discard: function(outbox: Outbox);

	## While batches wait to be sent, it is better to fill the next one.
	global is_backed_up: function(outbox: Outbox): bool;

	## On the receiver.
	##
	## Returns: True if this is the next batch, which the caller must use and ack.
	global accept: function(envelope: Envelope): bool;

	## On the receiver: the sender may forget this batch and all before it.
	global acknowledge: function(envelope: Envelope, urgency: Urgency);

	## This node's outboxes, by link and peer.
	global outboxes: table[string, string] of Outbox;

	## The links on which this node wants no more batches for now.
	global full_links: set[string];

	## Runs on the sender before each poll.
	global polling: hook(poll: Poll);

	## Runs on the receiver for a poll that shows no gap.
	global caught_up: hook(poll: Poll);

	global poll_sent: event(poll: Poll);
	global ack_sent: event(ack: Ack);

	## Batches on their way per link. Hundreds of senders fit the backends' queues.
	const window = 16;
}

type Inbox: record {
	received: count &default=0;
	acked: count &default=0;
	# The same two as of the last ack that was sent.
	told_received: count &default=0;
	told_acked: count &default=0;
	# Whether its last two batches came within a second.
	is_busy: bool &default=F;
	accepted: time &default=Muster::Runtime::time_zero;
};

# By link and run. Old runs stay for a while, so that stragglers are known as repeats.
global inboxes: table[string, string] of Inbox &read_expire=1day
    &default_insert=Inbox();

function envelope_for(outbox: Outbox, seq: count): Envelope
	{
	return Envelope($link=outbox$link, $node=Muster::Runtime::this_node,
	    $run=Muster::Runtime::this_run, $seq=seq, $acked=outbox$acked);
	}

function send_next(outbox: Outbox)
	{
	local seq = ++outbox$sent;

	if ( seq > outbox$highest_sent )
		outbox$highest_sent = seq;
	else if ( outbox?$on_resend )
		outbox$on_resend(outbox$batches[seq]);

	outbox$transmit(Cluster::node_topic(outbox$peer), envelope_for(outbox, seq),
	    outbox$batches[seq]);
	}

function flush(outbox: Outbox)
	{
	while ( outbox$peer_has_room
	    && outbox$sent < min_count(outbox$enqueued, outbox$received + window) )
		send_next(outbox);
	}

function go_back_to(outbox: Outbox, seq: count)
	{
	outbox$sent = seq;
	outbox$received = seq;
	++outbox$attempt;
	}

function take_ack(ack: Ack)
	{
	if ( ack$sender_run != Muster::Runtime::this_run
	    || [ack$link, ack$node] !in outboxes )
		return;

	local outbox = outboxes[ack$link, ack$node];
	local restarted = outbox$peer_run != "" && outbox$peer_run != ack$run;

	outbox$peer_run = ack$run;
	outbox$peer_has_room = ack$has_room;
	outbox$heard = current_time();

	local received = max_count(ack$received, outbox$acked);

	if ( restarted || ( ack?$gap_in && ack$gap_in == outbox$attempt ) )
		go_back_to(outbox, received);

	outbox$received = received;
	outbox$sent = max_count(outbox$sent, received);

	while ( outbox$acked < ack$acked )
		{
		local batch = outbox$batches[++outbox$acked];

		delete outbox$batches[outbox$acked];

		if ( outbox?$on_ack )
			outbox$on_ack(batch);
		}

	if ( outbox?$on_answer )
		outbox$on_answer(outbox$peer, restarted);

	flush(outbox);
	}

function inbox_of(envelope: Envelope): Inbox
	{
	local inbox = inboxes[envelope$link, envelope$run];

	if ( envelope$acked > inbox$acked )
		{
		inbox$acked = envelope$acked;
		inbox$received = max_count(inbox$received, envelope$acked);
		}

	return inbox;
	}

function ack_for(envelope: Envelope, inbox: Inbox): Ack
	{
	inbox$told_received = inbox$received;
	inbox$told_acked = inbox$acked;
	return Ack($link=envelope$link, $node=Muster::Runtime::this_node,
	    $run=Muster::Runtime::this_run, $sender_run=envelope$run,
	    $received=inbox$received, $acked=inbox$acked,
	    $has_room=envelope$link !in full_links);
	}

# A node does not get what it publishes, so a link to itself goes by calls.
function send_ack(node: string, ack: Ack)
	{
	if ( node == Muster::Runtime::this_node )
		take_ack(ack);
	else
		Cluster::publish(Cluster::node_topic(node), ack_sent, ack);
	}

function take_poll(question: Poll)
	{
	local envelope = question$envelope;
	local ack = ack_for(envelope, inbox_of(envelope));

	if ( ack$received < envelope$seq )
		ack$gap_in = question$attempt;
	else
		hook caught_up(question);

	send_ack(envelope$node, ack);
	}

function poll(outbox: Outbox)
	{
	local question = Poll($envelope=envelope_for(outbox, outbox$sent),
	    $peer=outbox$peer, $attempt=outbox$attempt);

	hook polling(question);

	if ( outbox$peer == Muster::Runtime::this_node )
		take_poll(question);
	else
		Cluster::publish(Cluster::node_topic(outbox$peer), poll_sent, question);
	}

function open_outbox(outbox: Outbox): Outbox
	{
	outboxes[outbox$link, outbox$peer] = outbox;
	return outbox;
	}

function enqueue(outbox: Outbox, batch: any)
	{
	local seq = ++outbox$enqueued;

	outbox$batches[seq] = batch;
	flush(outbox);
	}

function is_backed_up(outbox: Outbox): bool
	{
	return outbox$sent < outbox$enqueued;
	}

function redirect(outbox: Outbox, peer: string)
	{
	delete outboxes[outbox$link, outbox$peer];
	outbox$peer = peer;
	outbox$peer_run = "";
	outbox$peer_has_room = F;
	go_back_to(outbox, outbox$acked);
	poll(open_outbox(outbox));
	}

function discard(outbox: Outbox)
	{
	outbox$batches = table();
	outbox$acked = outbox$enqueued;
	go_back_to(outbox, outbox$enqueued);
	}

function accept(envelope: Envelope): bool
	{
	local inbox = inbox_of(envelope);

	if ( envelope$seq != inbox$received + 1 )
		return F;

	inbox$is_busy = current_time() - inbox$accepted < 1sec;
	inbox$accepted = current_time();

	if ( ++inbox$received - inbox$told_received >= window / 2 )
		send_ack(envelope$node, ack_for(envelope, inbox));

	return T;
	}

function acknowledge(envelope: Envelope, urgency: Urgency)
	{
	local inbox = inbox_of(envelope);

	inbox$acked = max_count(inbox$acked, envelope$seq);

	local sender_waits = ! inbox$is_busy
	    || inbox$acked - inbox$told_acked >= window / 2;

	if ( urgency == AT_ONCE || ( urgency == UNLESS_BUSY && sender_waits ) )
		send_ack(envelope$node, ack_for(envelope, inbox));
	}

event poll_sent(poll: Poll) &group="Muster::remote"
	{
	take_poll(poll);
	}

event ack_sent(ack: Ack) &group="Muster::remote"
	{
	take_ack(ack);
	}

event Cluster::node_up(name: string, id: string) &group="Muster::remote"
	{
	for ( _, outbox in outboxes )
		if ( outbox$peer == name )
			poll(outbox);
	}

hook Muster::Runtime::each_second()
	{
	for ( _, outbox in outboxes )
		if ( outbox$polls_when_idle
		    || |outbox$batches| > 0
		    || outbox$peer_run == "" )
			poll(outbox);
	}

# No ack can arrive any more, so everything goes out at once.
hook Muster::Runtime::stop_link()
	{
	local backlog = 0;

	for ( _, outbox in outboxes )
		{
		outbox$sent = outbox$received;
		backlog += outbox$enqueued - outbox$sent;

		while ( is_backed_up(outbox) )
			send_next(outbox);
		}

	# ZeroMQ gives a queue only half a second when it stops, and its hub in the
	# manager, which every event passes, none.
	if ( backlog > window || ( backlog > 0 && Muster::Runtime::is_manager ) )
		sleep(min_interval(500msec + backlog * 10msec, 5sec));
	}
