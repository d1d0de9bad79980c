##! A replay passes minutes in an instant, and a node that is short of a core has not failed.

@load ./clock
@load ./pace

module Muster::Replay;

redef Muster::Counting::proxy_patience = 1day;

redef record Muster::Link::Poll += {
	decided_until: time &optional;
};

# By proxy. Its clock will not do, since a worker that waits in a gap holds that back.
global decided_until: table[string] of time &default=Muster::Runtime::time_zero;

@if ( Muster::Runtime::is_proxy )
redef Muster::Counting::worker_patience = 36500days;

hook Muster::Runtime::tick() &priority=-1
	{
	local until = Muster::Counting::decided_until();

	decided_until[Muster::Runtime::this_node] = until;

	if ( until < handled_until )
		handled_until = until;
	}

global expired_until = Muster::Runtime::time_zero;

hook Muster::Runtime::expire() &priority=-1
	{
	expired_until = handled_until;
	}

# What waits for the clock is still to come until the workers' last times have been dealt with.
hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	if ( Muster::Counting::is_clock_running || slowest_clock() > expired_until )
		++report$unsettled;
	}

hook Muster::Link::polling(poll: Muster::Link::Poll)
	{
	poll$decided_until = decided_until[Muster::Runtime::this_node];
	}
@endif

hook Muster::Link::caught_up(poll: Muster::Link::Poll)
	{
	if ( poll?$decided_until )
		decided_until[poll$envelope$node] = poll$decided_until;
	}

global first_start = Muster::Runtime::time_zero;

# A source's return must not reach its proxy before the decision on its last visit. Workers that
# leave a reported scanner out of conn.log must not outrun the announcements at all.
hook may_go_on(passed: time)
	{
	local lead = Muster::incident_idle_timeout - 2 * stride;
	local decided = passed;

	first_start = first_start == Muster::Runtime::time_zero ? next_start :
	    first_start;

	for ( _, proxy in Muster::Runtime::proxies )
		decided = decided_until[proxy] < decided ? decided_until[proxy] : decided;

	if ( decided < passed
	    && ( Muster::Counting::waits_for_announcements || next_start - Muster::Runtime::later(decided, first_start) > lead ) )
		break;
	}

hook Muster::Runtime::tick()
	{
	Muster::Counting::is_finished = finished;
	}

event zeek_init()
	{
	if ( Muster::Runtime::is_manager && Muster::Runtime::has_proxies )
		follow(Muster::Runtime::proxies);
	}
