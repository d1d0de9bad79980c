@load ./counter

@if ( Muster::Runtime::is_worker )
@load ./replies
@endif
