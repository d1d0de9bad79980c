##! Opt-in: "@load muster/respond" blocks sources through NetControl.

@load ./main
@load ./recorded

@if ( Muster::Runtime::is_manager )
@load ./commands
@load ./blocks
@endif
