##! Counts what each source does, over all workers. A success stays on its worker, and a failure
##! goes to the source's proxy (sender.zeek, routes.zeek). The proxy adds up their weight
##! (tallies.zeek). Once that could be enough, it announces the source as wanted, and decides when
##! every worker has sent the source's successes (decide.zeek, horizon.zeek). Workers then only
##! count a reported source's failures, and the proxy passes the sums to its incident (report.zeek).
##! Taking a failure twice changes nothing, so after a fault the senders just send everything
##! again. The manager is one of them, with its copies of the tallies (saving.zeek).

@load ./main
@load ./sender
@load ./services

@if ( Muster::Runtime::is_proxy )
@load ./decide
@endif

@if ( Muster::Runtime::is_manager )
@load ./saving

@endif

@if ( Muster::Runtime::clustered )
@load ./routes
@endif
