@load ./main
@load ./contents
@load ./exemptions
@load ./exemption-file
@load ./options

@if ( Muster::Runtime::is_manager )
@load ./watch
@load ./problems
@endif

@if ( Muster::Runtime::clustered )
@load ./cluster
@endif
