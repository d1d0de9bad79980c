##! Keeps the workers in step, as a network would. None starts before all are
##! connected, runs more than a minute of trace time ahead of the others, or outruns
##! its backlog. When all files are read, Zeek's timers are run out.

@load ../core/link

module Muster::Replay;

export {
	## Runs on the manager when all workers are ready. Break to keep them waiting.
	global may_start: hook();

	## Runs on the manager when all workers have passed a time. Break to keep them waiting.
	global may_go_on: hook(passed: time);

	## On a worker: whether it is reading packets, rather than waiting or done.
	global is_reading: function(): bool;

	## On a worker: true once its file, and the timers that it set, have no more to give.
	global finished = F;

	## True once every worker has reached the end of its file.
	global all_read = F;
}

const stride = 1min;

global horizon_moved: event(to: time, all_files_read: bool) &is_used;
global horizon_reached: event(node: string, reached: time, now: time,
    done: bool) &is_used;

# Workers wait at 0, read one packet to learn the time, and then go by strides.
global horizon = Muster::Runtime::time_zero;

# On the manager.
global arrived: set[string];
global next_start = Muster::Runtime::time_zero;

# On a worker.
global paused = F;
global file_done = F;

function is_reading(): bool
	{
	return ! paused && ! file_done;
	}

function pause_or_read()
	{
	local must_wait = network_time() >= horizon
	    || Muster::Delivery::backlog * 2 > Muster::max_backlog;

	for ( _, outbox in Muster::Link::outboxes )
		must_wait = must_wait || outbox$enqueued - outbox$sent > 2 *
		    Muster::Link::window;

	must_wait = must_wait && ! file_done;

	if ( must_wait && ! paused )
		suspend_processing();
	else if ( paused && ! must_wait )
		continue_processing();

	paused = must_wait;
	}

function tell_position()
	{
	local connected = Muster::Runtime::reaches_logger();

	for ( _, outbox in Muster::Link::outboxes )
		connected = connected && outbox$peer_run != "";

	pause_or_read();

	if ( connected && ( file_done || network_time() >= horizon ) )
		Cluster::publish(Cluster::node_topic(Muster::Runtime::manager),
		    horizon_reached, Muster::Runtime::this_node, horizon,
		    network_time(), file_done);
	}

event Muster::Replay::check_position()
	{
	tell_position();
	}

# Timers set further timers, so the clock moves in steps. The long one passes
# Zeek's inactivity timeout for TCP.
event Muster::Replay::run_out_timers(steps_left: count)
	{
	local step = steps_left == 3 ? tcp_inactivity_timeout : 6sec;

	finished = steps_left == 0;

	if ( finished )
		return;

	schedule step - 1msec { run_out_timers(steps_left - 1) };
	set_network_time(network_time() + step);
	}

event horizon_moved(to: time, all_files_read: bool) &group="Muster::remote"
	{
	if ( all_files_read && ! all_read )
		event run_out_timers(7);

	all_read = all_files_read;

	if ( to <= horizon )
		return;

	horizon = to;

	if ( file_done )
		set_network_time(Muster::Runtime::later(network_time(), horizon - stride));
	else if ( network_time() > Muster::Runtime::time_zero
	    && network_time() < horizon )
		schedule horizon { check_position() };

	tell_position();
	}

function release_workers()
	{
	Cluster::publish(Cluster::worker_topic, horizon_moved, horizon, all_read);
	}

function move_horizon_if_due()
	{
	if ( |arrived| < |Muster::Runtime::workers| )
		return;

	if ( horizon > Muster::Runtime::time_zero )
		{
		# A worker whose file has ended is a stride behind.
		if ( ! hook may_go_on(horizon - stride) )
			return;

		all_read = next_start == Muster::Runtime::time_zero;
		horizon = all_read ? horizon : next_start + stride;
		}
	else if ( hook may_start() )
		horizon = double_to_time(0.000001);
	else
		return;

	arrived = set();
	next_start = Muster::Runtime::time_zero;
	release_workers();
	}

event horizon_reached(node: string, reached: time, now: time, done: bool)
    &group="Muster::remote"
	{
	if ( reached != horizon || all_read )
		return;

	add arrived[node];

	if ( ! done
	    && ( next_start == Muster::Runtime::time_zero || now < next_start ) )
		next_start = now;

	move_horizon_if_due();
	}

@if ( Muster::Runtime::is_manager )
hook Muster::Runtime::tick()
	{
	move_horizon_if_due();
	}

# The backend may have dropped it.
hook Muster::Runtime::each_second()
	{
	release_workers();
	}
@endif

@if ( Muster::Runtime::is_worker )
event zeek_init()
	{
	pause_or_read();
	}

event network_time_init()
	{
	tell_position();
	}

event Pcap::file_done(path: string)
	{
	file_done = T;
	tell_position();
	}

event Muster::Link::ack_sent(ack: Muster::Link::Ack) &group="Muster::remote"
    &priority=-5
	{
	if ( horizon == Muster::Runtime::time_zero )
		tell_position();
	else if ( paused )
		pause_or_read();
	}

hook Muster::Runtime::tick()
	{
	pause_or_read();
	}

hook Muster::Runtime::each_second()
	{
	if ( ! all_read )
		tell_position();
	}
@endif
