##! Watches a cluster that reads files, and keeps the watching out of its CPU time.

@load ./tunnels
@load ./watch

module MusterHarness;

# Workers that share a core take this many times as long. The wall-clock timers slow
# down alike, so that a packet bears as many polls as it would with a core for each.
const crowding = to_double(getenv("MUSTER_CROWDING"));

redef Muster::Runtime::heartbeat_interval = Muster::Runtime::heartbeat_interval *
    crowding;

@if ( ! Muster::Runtime::is_worker )
redef Muster::Runtime::tick_interval = Muster::Runtime::tick_interval *
    crowding;
@else
global cpu_at_flush = 0.0;

# Ticks follow the trace's time and would send alarms one by one. A worker at
# full speed sends after a tick's worth of work.
hook Muster::Runtime::flush() &priority=10
	{
	if ( ! Muster::Replay::is_reading() )
		return;

	local cpu = own_cpu_seconds();

	if ( cpu - cpu_at_flush < |Muster::Runtime::tick_interval| )
		break;

	cpu_at_flush = cpu;
	}

hook completing_state(state: NodeState)
	{
	state$finished = Muster::Replay::finished;
	}
@endif

@if ( Muster::Runtime::is_manager )
# Rounds cost every node CPU, which would count against a large cluster. While files
# are read they only show progress, for which the harness waits a minute.
const round_interval_at_rest = 100msec * ( max_count(|Cluster::nodes|, 10) - 6 );
const round_interval_at_work = min_interval(2 * crowding *
    round_interval_at_rest, 30sec);

redef round_interval = round_interval_at_rest;

# The harness makes this file when it has read the nodes' CPU times.
global is_released = F;

hook Muster::Replay::may_start()
	{
	is_released = file_size("released") >= 0;

	if ( ! is_released )
		break;
	}

hook Muster::Runtime::tick() &priority=5
	{
	round_interval = is_released && ! Muster::Replay::all_read ?
	    round_interval_at_work : round_interval_at_rest;
	}
@endif

@ifdef ( Muster::access_logs )
redef Muster::access_logs = {};
@endif
