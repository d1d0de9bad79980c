##! For a cluster whose workers read files. Load it on every node, after the rest of Muster, and
##! never in a live cluster. pace.zeek keeps the workers in step, clock.zeek gives the other nodes
##! the trace's time, and counting.zeek has proxies wait for workers however long they take.

@load ../alarms

@if ( Muster::Runtime::clustered )
@load ./clock
@load ./pace
@load ./counting
@endif
