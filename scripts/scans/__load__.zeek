##! Workers pass new failed targets to the source's proxy. At a threshold the
##! proxy queries the workers for the source's successes, and reports a scan to the
##! manager unless they offset the failures. The manager then tells the workers,
##! which from there on send it summaries.

@load ./main
@load ./messages

@if ( Muster::Runtime::is_worker )
@load ./tcp
@load ./flows
@endif

@if ( Muster::Runtime::is_proxy )
@load ./evaluate
@endif

@if ( Muster::Runtime::is_manager )
@load ./report
@endif

@if ( Muster::Runtime::clustered )
@load ./cluster
@else
@load ./standalone
@endif
