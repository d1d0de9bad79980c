##! Distributed scans. The scan detector shows the manager the sources that stay under its
##! thresholds. The manager finds those that act together.

@load ./main
@load ../scans

@if ( Muster::Runtime::is_manager )
@load ./grouping
@endif
