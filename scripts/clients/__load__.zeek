@load ./main
@load ./health

@if ( Muster::Runtime::is_worker || Muster::Runtime::is_manager )
@load ./writers
@endif

@if ( Muster::Runtime::is_worker )
@load ./headers
@load ./unlisted
@load ./proxy-protocol
@endif
