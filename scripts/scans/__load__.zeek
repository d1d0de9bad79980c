##! Workers count each source's failed and successful attempts. Its proxy sets aside the
##! failures that innocent traffic explains, and holds the rest against three tests: the
##! thresholds for one visit, the same over a day, and the early test.

@load ./main
@load ./counter
@load ../campaigns

@if ( Muster::Runtime::is_worker )
@load ./tcp
@load ./flows
@endif

@if ( Muster::Runtime::is_manager )
@load ./notices
@load ./upgrade
@endif
