##! Keeps workers that read files in step, as a network would. None starts before
##! the cluster is connected, runs more than a minute of trace time ahead of the
##! others, or outruns its backlog.

@load ./watch

module Muster;

global may_advance: event(horizon: time, all_read: bool) &is_used;
global at_horizon: event(node: string, horizon: time, now: time, done: bool)
    &is_used;

const stride = 1min;

# Workers that share a core take this many times as long. The wall-clock beats slow
# down alike, so that a packet bears as many polls as it would with a core for each.
const crowding = to_double(getenv("MUSTER_CROWDING"));

redef nearly_a_second = nearly_a_second * crowding;

@if ( ! is_worker )
redef tick_interval = tick_interval * crowding;
@endif

@if ( is_proxy )
redef ask_again_after = ask_again_after * crowding;
@endif

event zeek_init()
	{
	replaying = replaying || is_proxy;
	}

@if ( is_worker )
# A proxy that is slow to start, or short of a core, has not failed.
redef proxy_patience = 1day;

global horizon_reached: event(horizon: time);
global run_out_timers: event(steps_left: count);

# A worker waits at 0, reads one packet to learn the time, and then goes by strides.
global own_horizon = double_to_time(0);
global braking = F;
global running_out = F;
global run_out = F;

function is_congested(): bool
	{
	local congested = backlog * 2 > max_backlog;

	for ( _, outbox in outboxes )
		congested = congested || outbox$posted - outbox$sent > 2 * link_window;

	return congested;
	}

function apply_brake()
	{
	local must_wait = ! trace_done
	    && ( network_time() >= own_horizon || is_congested() );

	if ( must_wait && ! braking )
		suspend_processing();
	else if ( braking && ! must_wait )
		continue_processing();

	braking = must_wait;
	}

function tell_position()
	{
	apply_brake();

	if ( trace_done || network_time() >= own_horizon )
		Cluster::publish(Cluster::manager_topic, Muster::at_horizon, this_node,
		    own_horizon, network_time(), trace_done);
	}

event Muster::horizon_reached(horizon: time)
	{
	tell_position();
	}

# Timers set further timers, so the clock moves in steps. The long one passes
# Zeek's inactivity timeout for TCP.
event Muster::run_out_timers(steps_left: count)
	{
	local step = steps_left == 3 ? tcp_inactivity_timeout : 6sec;

	run_out = steps_left == 0;

	if ( run_out )
		return;

	schedule step - 1msec { Muster::run_out_timers(steps_left - 1) };
	set_network_time(network_time() + step);
	}

event Muster::may_advance(horizon: time, all_read: bool)
	{
	if ( all_read && ! running_out )
		{
		running_out = T;
		event Muster::run_out_timers(7);
		}

	if ( horizon <= own_horizon )
		return;

	own_horizon = horizon;

	if ( trace_done )
		set_network_time(max_time(network_time(), horizon - stride));
	else if ( network_time() > double_to_time(0) && network_time() < horizon )
		schedule horizon { Muster::horizon_reached(horizon) };

	tell_position();
	}

event network_time_init()
	{
	tell_position();
	}

event Pcap::file_done(path: string) &priority=-5
	{
	tell_position();
	}

hook tick()
	{
	apply_brake();
	}

global cpu_at_posting = 0.0;

# Ticks follow the trace's time and would post alarms one by one. A worker at
# full speed posts after a tick's worth of work.
hook posting() &priority=10
	{
	if ( braking || trace_done )
		return;

	local cpu = own_cpu_seconds();

	if ( cpu - cpu_at_posting < |tick_interval| )
		break;

	cpu_at_posting = cpu;
	}

hook peer_answered(outbox: Outbox) &priority=-5
	{
	if ( braking )
		apply_brake();
	}

hook completing_state(state: NodeState)
	{
	state$finished = run_out;
	tell_position();
	}

event zeek_init()
	{
	apply_brake();
	}
@endif

@if ( is_manager )
# Rounds cost every node CPU, which would count against a large cluster. While files
# are read they only show progress, for which the harness waits a minute.
const round_interval_at_rest = 100msec * ( max_count(|Cluster::nodes|, 10) - 6 );
const round_interval_at_work = min_interval(2 * crowding *
    round_interval_at_rest, 30sec);

redef round_interval = round_interval_at_rest;

global cluster_horizon = double_to_time(0);
global all_files_read = F;
global arrived: set[string];
global next_start = double_to_time(0);

function release_workers()
	{
	round_interval = all_files_read ? round_interval_at_rest :
	    round_interval_at_work;
	Cluster::publish(Cluster::worker_topic, Muster::may_advance, cluster_horizon,
	    all_files_read);
	}

hook round_complete(round: Round)
	{
	for ( _, state in round$nodes )
		if ( ! state$connected )
			return;

	cluster_horizon = max_time(cluster_horizon, double_to_time(0.000001));
	release_workers();
	}

event Muster::at_horizon(node: string, horizon: time, now: time, done: bool)
	{
	if ( horizon != cluster_horizon
	    || horizon == double_to_time(0)
	    || all_files_read )
		return;

	add arrived[node];

	if ( ! done && ( next_start == double_to_time(0) || now < next_start ) )
		next_start = now;

	if ( |arrived| < |to_workers| )
		return;

	all_files_read = next_start == double_to_time(0);

	if ( ! all_files_read )
		cluster_horizon = next_start + stride;

	arrived = set();
	next_start = double_to_time(0);
	release_workers();
	}
@endif
