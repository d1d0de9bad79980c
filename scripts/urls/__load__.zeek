@load ./main
@load ./rule-file

@if ( Muster::Runtime::is_worker )
@load ./requests
@endif

@if ( Muster::Runtime::is_manager )
@load ./notices
@endif
