##! On proxies: how far the senders have come, in packet time and in answering announcements.

@load ./state

module Muster::Counting;

export {
	## How long a worker that is silent, or lags behind the others, is waited for.
	const worker_patience = 5sec &redef;

	## False once all workers have stopped, or have read their files to the end.
	global is_clock_running = T;
}

type Sender: record {
	# It has sent what it counted before this time. Unset for the manager, and once it has no more.
	until: time &optional;
	round: count &default=0;
	heard: time &default=current_time();
};

# Those that have not stopped, and are not this node.
global senders: table[string] of Sender;

# All workers have passed this time, and the foremost the next.
global horizon = Muster::Runtime::time_zero;
global newest = Muster::Runtime::time_zero;

# The latest announcement. A new run's begin after the last run's.
global round = double_to_count(|current_time()| * 1e6);

# After a gap in the traffic, the clock is ahead of the timers for what came before.
function move_horizon()
	{
	horizon = newest;

@if ( Muster::Runtime::clustered )
	is_clock_running = F;

	for ( _, sender in senders )
		if ( sender?$until )
			{
			is_clock_running = T;

			if ( sender$until < horizon )
				horizon = Muster::Runtime::later(sender$until, newest - worker_patience);
			}
@else
	newest = network_time();
@endif
	}

# A sender is compared with the one heard last. When all are silent, the fault is not theirs.
function all_have_answered(): bool
	{
	local latest = Muster::Runtime::time_zero;
	local awaited = Muster::Runtime::time_zero;

	for ( _, sender in senders )
		{
		latest = Muster::Runtime::later(latest, sender$heard);

		if ( sender$round < round )
			awaited = Muster::Runtime::later(awaited, sender$heard);
		}

	return awaited == Muster::Runtime::time_zero
	    || latest - awaited > worker_patience;
	}

@if ( Muster::Runtime::clustered )
event zeek_init()
	{
	for ( _, worker in Muster::Runtime::workers )
		senders[worker] = Sender($until=Muster::Runtime::time_zero);

	if ( Muster::Runtime::has_proxies )
		senders[Muster::Runtime::manager] = Sender();
	}
@endif
