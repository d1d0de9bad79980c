@load ./node
@load ./clock
@load ./tables
@load ./traffic
@load ./detectors
@load ./warnings
@load ./shutdown
