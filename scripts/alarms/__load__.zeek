##! The framework alone, with none of the built-in detectors.

@load ../delivery
@load ../incidents
@load ../files
@load ../control
@load ../web
@load ../counting
@load ../notices

@if ( Muster::Runtime::is_manager )
@load ../migrations
@endif
