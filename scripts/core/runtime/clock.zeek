##! The tick that drives batching, and the clock that state expires by.

@load ./node

module Muster::Runtime;

export {
	## Returns: The time that state expires by.
	const now: function(): time = network_time &redef;

	## Runs on every node several times a second.
	global tick: hook();

	## Runs on every node, at least once a second of network time.
	global expire: hook();

	## Runs last in a tick, to send the open batches. Break to let them fill.
	global flush: hook();

	## Runs on every node about once a second of wall-clock time.
	global each_second: hook();

	const tick_interval = 250msec &redef;

	## Under a second, since it is looked at on ticks.
	const heartbeat_interval = 0.9sec &redef;

	# ZAM takes a local that starts as double_to_time(0) for unset.
	## A time before any other.
	const time_zero = double_to_time(0);

	## Returns: The network time. Before a live node has one, the wall clock's.
	global timestamp: function(): time;

	## Returns: The later of two times.
	global later: function(a: time, b: time): time;
}

global last_second = time_zero;
global next_expiry = time_zero;

function timestamp(): time
	{
	return network_time() > time_zero || reading_traces() ? network_time() :
	    current_time();
	}

function later(a: time, b: time): time
	{
	return a > b ? a : b;
	}

function run_tick()
	{
	hook tick();

	if ( network_time() >= next_expiry )
		{
		next_expiry = network_time() + 1sec;
		hook expire();
		}

	hook flush();

	if ( |current_time() - last_second| < |heartbeat_interval| )
		return;

	last_second = current_time();
	next_expiry = time_zero;
	hook each_second();
	}

event Muster::Runtime::tick_timer()
	{
	run_tick();
	schedule tick_interval { tick_timer() };
	}

event zeek_init()
	{
	schedule tick_interval { tick_timer() };
	}

# A worker's timers follow its packets and crawl while it lags, so the manager
# ticks for it too.
event Muster::Runtime::heartbeat() &group="Muster::remote"
	{
	run_tick();
	}

hook each_second()
	{
	if ( clustered && is_manager )
		Cluster::publish(Cluster::worker_topic, heartbeat);
	}

# Broker refuses a worker's new connection until it has noticed that the old one is dead,
# and it notices only when it sends.
event Muster::Runtime::keep_alive() &group="Muster::remote"
	{ }

global seconds_passed = 0;

hook each_second()
	{
	if ( clustered && ! is_worker && ! is_manager && ++seconds_passed % 5 == 0 )
		Cluster::publish(Cluster::worker_topic, keep_alive);
	}
