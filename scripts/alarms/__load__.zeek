##! The framework alone, with none of the built-in detectors.

@load ../core

@if ( Muster::Runtime::is_manager )
@load ../migrations
@endif
