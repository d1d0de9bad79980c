##! Workers pass new failed targets to the source's proxy. At a threshold the
##! proxy queries the workers for the source's successes, and reports a scan to the
##! manager unless they offset the failures. The manager then tells the workers,
##! which from there on send it summaries.
##!
##! Proxies also learn which local services answer, and review the sources that stay
##! under the thresholds, for early and slow detection. The manager saves both, and
##! groups those sources into distributed scans.

@load ./main
@load ./messages

@if ( Muster::Runtime::is_worker )
@load ./tcp
@load ./flows
@endif

@if ( Muster::Runtime::is_proxy )
@load ./evaluate
@endif

@if ( Muster::Runtime::is_manager )
@load ./report
@load ./saving
@load ./grouping
@load ./decoys
@endif

@if ( Muster::Runtime::clustered )
@load ./cluster
@else
@load ./standalone
@endif
