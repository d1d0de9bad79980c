##! On the manager: answers the commands of the ZeekControl plugin. requests.zeek reads each
##! from a file and offers it to a hook, which the other files and respond/ handle.

@load ../incidents

@if ( Muster::Runtime::is_manager )
@load ./requests
@load ./exemptions
@load ./incidents
@endif
