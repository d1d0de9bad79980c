##! On proxies: how far the workers have come, in packet time.

@load ./updates

module Muster::Counting;

export {
	## How long a worker that lags behind the others is waited for.
	const worker_patience = 5sec &redef;
}

# Enough for the decisions on what the last worker sent as it stopped.
const time_after_last = 10sec;

# The workers that have not stopped.
global passed: table[string] of time;
global newest = Muster::Runtime::time_zero;

function worker_passed(worker: string, until: time, is_last: bool) &is_used
	{
	newest = Muster::Runtime::later(newest, until);

	if ( is_last )
		delete passed[worker];
	else
		passed[worker] = until;
	}

@if ( Muster::Runtime::clustered )
function move_horizon()
	{
	horizon = |passed| == 0 ? newest + time_after_last : newest;

	for ( _, until in passed )
		if ( until < horizon )
			horizon = Muster::Runtime::later(until, newest - worker_patience);
	}

event zeek_init()
	{
	for ( _, worker in Muster::Runtime::workers )
		passed[worker] = Muster::Runtime::time_zero;
	}
@else
# After a gap in the traffic, the clock is ahead of the timers for what came before.
function move_horizon()
	{
	horizon = zeek_is_terminating() ? network_time() + time_after_last : newest;
	newest = network_time();
	}
@endif
