##! The beat that drives batching, and the clock that windows are measured on.

@load ./node

module Muster;

# Runs on every node several times a second.
global tick: hook();

# Runs within a tick, at least once a second of network time: for expiry, which
# on every tick would slow the reading of long files.
global sweep: hook();

# Runs on every node about once a second of wall-clock time.
global each_second: hook();

global tick_timer: event(set_at: time);
global pulse: event(cluster_time: time) &is_used;

const tick_interval = 250msec &redef;

# Under a second, since it is looked at on ticks.
const nearly_a_second = 0.9sec &redef;

# ZAM takes a local that starts as double_to_time(0) for unset.
const time_zero = double_to_time(0);

global last_second = double_to_time(0);
global next_sweep = double_to_time(0);

# In a replay, this node has dealt with all that happened up to this time. Network
# time will not do: after a gap it is ahead of the timers for what came before.
global handled_until = double_to_time(0);

# True once a worker that reads a file has reached its end.
global trace_done = F;

# The clocks of the workers that read files, as the other nodes last heard them.
global replay_clocks: table[string] of time;
global replay_time = double_to_time(0);
global replaying = F;

# The time for expiry. While a cluster reads files it is the time of the worker
# that is furthest behind, since the other nodes run on the wall clock.
function packet_time(): time &is_used
	{
	return replaying ? replay_time : network_time();
	}

function max_time(a: time, b: time): time &is_used
	{
	return a > b ? a : b;
	}

function min_time(a: time, b: time): time &is_used
	{
	return a < b ? a : b;
	}

function note_replay_clock(node: string, now: time)
	{
	replaying = T;
	replay_clocks[node] = now;
	}

function run_tick()
	{
	hook tick();

	if ( |current_time() - last_second| < |nearly_a_second| )
		return;

	last_second = current_time();
	next_sweep = time_zero;
	hook each_second();
	}

# After the ticks that use state, and before those that post batches.
hook tick() &priority=-2
	{
	if ( network_time() < next_sweep )
		return;

	next_sweep = network_time() + 1sec;
	hook sweep();
	}

hook each_second() &priority=10
	{
	local first = T;

	for ( _, now in replay_clocks )
		{
		if ( first || now < replay_time )
			replay_time = now;

		first = F;
		}

@if ( clustered && is_manager )
	Cluster::publish(Cluster::worker_topic, Muster::pulse, replay_time);
@endif
	}

event Muster::tick_timer(set_at: time)
	{
	if ( is_worker )
		handled_until = set_at;

	run_tick();
	schedule tick_interval { Muster::tick_timer(network_time()) };
	}

event zeek_init()
	{
	# Else a worker could read on and expire state before the first pulse.
	if ( clustered && reading_traces() )
		replaying = T;

	schedule tick_interval { Muster::tick_timer(network_time()) };
	}

# A worker's timers follow its packets: they crawl while it lags, and stand still
# before and after a file. So the manager beats for it too.
event Muster::pulse(cluster_time: time)
	{
	if ( reading_traces() )
		replay_time = cluster_time;

	run_tick();
	}

event Pcap::file_done(path: string)
	{
	trace_done = T;
	}
