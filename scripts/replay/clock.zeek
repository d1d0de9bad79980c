##! Only workers have the trace's time. So each node expires its state by the time
##! of the sender that is furthest behind, which polls carry.

@load ../core/link

module Muster::Replay;

export {
	## This node has dealt with all that happened up to this time. Network time
	## will not do: after a gap it is ahead of the timers for what came before.
	global handled_until = Muster::Runtime::time_zero;

	## Holds this node's clock back to that of these nodes, which have links to it.
	global follow: function(senders: vector of string);
}

redef record Muster::Link::Poll += {
	sent_until: time &optional;
};

global clock = Muster::Runtime::time_zero;
global sender_clocks: table[string] of time;

# What this node found up to this time has been sent.
global sent_until = Muster::Runtime::time_zero;

# A proxy's time must not outrun its own decisions.
function trace_time(): time
	{
	return Muster::Runtime::is_proxy ? handled_until : clock;
	}

redef Muster::Runtime::now = trace_time;
redef Muster::Runtime::has_pulse = F;

function follow(senders: vector of string)
	{
	for ( _, node in senders )
		sender_clocks[node] = Muster::Runtime::time_zero;
	}

event Muster::Replay::timers_ran(set_at: time)
	{
	handled_until = set_at;
	schedule Muster::Runtime::tick_interval { timers_ran(network_time()) };
	}

event Muster::Replay::clock_sent(cluster_time: time)
	{
	clock = cluster_time;
	}

hook Muster::Runtime::tick() &priority=10
	{
	if ( ! Muster::Runtime::is_worker )
		handled_until = clock;
	}

hook Muster::Runtime::flush() &priority=-10
	{
	for ( _, outbox in Muster::Link::outboxes )
		if ( Muster::Link::is_backed_up(outbox) )
			return;

	sent_until = handled_until;
	}

hook Muster::Link::polling(poll: Muster::Link::Poll)
	{
	poll$sent_until = sent_until;
	}

hook Muster::Link::caught_up(poll: Muster::Link::Poll)
	{
	if ( poll$envelope$node in sender_clocks )
		sender_clocks[poll$envelope$node] = poll$sent_until;
	}

function slowest_clock(): time
	{
	local slowest = |sender_clocks| > 0 ? Muster::Runtime::time_zero + 36500days :
	    clock;

	for ( _, sender_clock in sender_clocks )
		slowest = sender_clock < slowest ? sender_clock : slowest;

	return slowest;
	}

hook Muster::Runtime::each_second() &priority=10
	{
	clock = slowest_clock();

	if ( Muster::Runtime::is_manager )
		Cluster::publish(Cluster::worker_topic, clock_sent, handled_until);
	}

event zeek_init()
	{
	if ( Muster::Runtime::is_worker )
		schedule 0sec { timers_ran(network_time()) };

	if ( Muster::Runtime::is_manager || Muster::Runtime::is_proxy )
		follow(Muster::Runtime::workers);

	# The addresses in a trace must not be blocked.
	if ( "Muster::block_dry_run" in global_options() )
		Option::set("Muster::block_dry_run", T);
	}
