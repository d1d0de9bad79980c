##! For a cluster whose workers read files. Load it on every node, after the rest
##! of Muster, and never in a live cluster.

@load ../alarms

@if ( Muster::Runtime::clustered )
@load ./clock
@load ./pace
@load ./counting
@endif
