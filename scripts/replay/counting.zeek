##! A replay passes minutes in an instant, and a node that is short of a core has not failed.

@load ./clock
@load ./pace

module Muster::Replay;

redef Muster::Counting::proxy_patience = 1day;

@if ( Muster::Runtime::is_proxy )
redef Muster::Counting::worker_patience = 36500days;

hook Muster::Runtime::tick() &priority=-1
	{
	if ( Muster::Counting::decided_until() < handled_until )
		handled_until = Muster::Counting::decided_until();
	}
@endif

hook Muster::Runtime::tick()
	{
	Muster::Counting::is_finished = finished;
	}

event zeek_init()
	{
	if ( Muster::Runtime::is_manager && Muster::Runtime::has_proxies )
		follow(Muster::Runtime::proxies);
	}
