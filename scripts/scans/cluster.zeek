##! The scan detector's events between nodes.

@load ../link
@load ./messages

module Muster::Scans;

export {
	## How long a proxy waits before it repeats a query.
	const ask_again_after = 2sec &redef;
}

# Worker to proxy.
global probes_sent: event(envelope: Muster::Link::Envelope, probes: vector of
    Probe) &is_used;
global learned_sent: event(envelope: Muster::Link::Envelope, learned: Learned)
    &is_used;
global answers_sent: event(id: string, worker: string, answers: Answers)
    &is_used;
global worker_stopping: event(worker: string, answers: Answers) &is_used;

# Proxy to worker.
global query_sent: event(query: Query) &is_used;
global reset_sent: event(key: addr) &is_used;

# Manager to worker.
global scanners_sent: event(envelope: Muster::Link::Envelope, known: vector of
    Scanner) &is_used;

@if ( Muster::Runtime::is_worker )
@load ./cluster-worker
@endif

@if ( Muster::Runtime::is_proxy )
@load ./cluster-proxy
@endif

@if ( Muster::Runtime::is_manager )
@load ./cluster-manager
@endif

@load ./cluster-handover

@if ( Muster::Runtime::has_proxies )
@load ./cluster-updates
@endif
