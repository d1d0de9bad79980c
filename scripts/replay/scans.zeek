##! The scan detector's part. A replay can pass minutes in an instant, and workers
##! must not forget a source's successes before its proxy has asked for them.

@load ./clock

module Muster::Scans;

# A node that is slow to start, or short of a core, has not failed.
@if ( Muster::Runtime::is_worker )
redef proxy_patience = 1day;
@endif

@if ( Muster::Runtime::is_proxy )
redef answer_patience = 86400;

redef record OpenQuery += {
	# A time before any of its sources was due for a query.
	since: time &optional;
};

global none_to_query_at = Muster::Runtime::time_zero;

hook Muster::Runtime::tick()
	{
	local handled = Muster::Runtime::now();

	for ( _, pending in open_queries )
		{
		if ( ! pending?$since )
			pending$since = none_to_query_at;

		if ( pending$since < handled )
			handled = pending$since;
		}

	if ( |to_query| == 0 )
		none_to_query_at = Muster::Runtime::now();

	Muster::Replay::handled_until = none_to_query_at < handled ? none_to_query_at :
	    handled;
	}
@endif

event zeek_init()
	{
	if ( Muster::Runtime::is_manager && Muster::Runtime::has_proxies )
		Muster::Replay::follow(Muster::Runtime::proxies);
	}
