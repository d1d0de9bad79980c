##! Web servers' access logs, on the manager. A Python program, weblogs/, follows and parses
##! them. follow.zeek runs it and takes its batches, requests.zeek gives each line to the web
##! detectors, and health.zeek reports the logs that have stopped.

@load ./main

@if ( Muster::Runtime::is_manager )
@load ./health
@endif
