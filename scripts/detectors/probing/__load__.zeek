##! Clients that guess paths. replies.zeek counts their misses, which weights.zeek weighs by
##! the request and by what site.zeek knows of the server. counter.zeek raises the alarms.

@load ./counter

@if ( Muster::Runtime::is_worker || Muster::Runtime::is_manager )
@load ./replies
@endif
