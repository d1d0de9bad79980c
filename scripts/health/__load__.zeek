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
