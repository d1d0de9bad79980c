##! Counts what each source does, over all workers. A node keeps a tally of each source
##! (tallies.zeek, count.zeek), and each tick sends what is new in it to the source's proxy
##! (routes.zeek). Merging is idempotent (merge.zeek), so after any fault the senders just
##! send everything again. The proxy decides once the workers have passed the source's
##! failures (horizon.zeek, decide.zeek), and asks nobody. The manager keeps a copy of each
##! tally (saving.zeek), and is one more sender. A standalone Zeek decides on its own tallies.

@load ./main
@load ./count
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
