@load ./main
@load ./rule-file

@if ( Muster::Runtime::is_manager )
@load ./notices
@load ./served-notices
@endif

@if ( Muster::Runtime::is_worker || Muster::Runtime::is_manager )
@load ./requests
@endif
