##! Scans. On workers, connections.zeek and unusual.zeek tell failed attempts from successes. On a
##! proxy, weights.zeek says how much each failure speaks for a scan, decide.zeek holds the sums
##! against the thresholds, and alarms.zeek words the result. A source that stays below them is
##! counted for its prefix and its port, in distributed.zeek.

@load ./main
@load ./alarms

@if ( Muster::Runtime::is_worker )
@load ./connections
@endif
