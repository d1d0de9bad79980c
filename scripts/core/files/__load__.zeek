##! The operator's rule and exemption files. On the manager, watch.zeek follows them and
##! table.zeek splits them into rows, which each format parses into one numbered version of
##! contents.zeek. cluster.zeek hands that to the other nodes, where exemptions.zeek answers look-ups.
##! options.zeek keeps options in range, and problems.zeek lists what is wrong with any of these.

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
