##! On the manager: answers the commands of the ZeekControl plugin.

@load ../incidents

@if ( Muster::Runtime::is_manager )
@load ./requests
@load ./exemptions
@load ./incidents
@endif
