##! The framework alone, with none of the built-in detectors.

@load ../delivery
@load ../incidents
@load ../files
@load ../control
@load ../clients
@load ../counting
@load ../notices
