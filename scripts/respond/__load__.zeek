##! Opt-in: "@load muster/respond" blocks sources through NetControl.

@load ./main
@load ./recorded
@load ./plugin

@if ( Muster::Runtime::is_manager )
@load ./policy
@load ./control
@endif
