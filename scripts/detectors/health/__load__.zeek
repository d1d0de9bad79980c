##! Finds captures that are set up wrongly. Each worker describes the first connections of a
##! period (sample.zeek), and the manager compares the workers (evaluate.zeek, balance.zeek).
##! erspan.zeek spreads a mirrored feed, which would otherwise all go to one worker.

@load ./main
@load ./messages

@if ( Muster::Runtime::is_worker )
@load ./sample
@endif

@if ( getenv("MUSTER_ERSPAN_SHARE") != "" )
@load ./erspan
@endif

@if ( Muster::Runtime::is_manager )
@load ./evaluate
@endif
