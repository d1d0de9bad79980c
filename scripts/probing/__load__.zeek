@load ./main

@if ( Muster::Runtime::is_worker )
@load ./replies
@endif
