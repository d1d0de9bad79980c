@load ./main
@load ./messages

@if ( Muster::Runtime::is_proxy )
@load ./evaluate
@endif

@if ( Muster::Runtime::is_worker )
@load ./replies
@endif
