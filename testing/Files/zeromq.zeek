##! Selects ZeroMQ, with its hub on the test's ports.

@load base/misc/version

@if ( Version::number >= 80100 )
@load frameworks/cluster/backend/zeromq
@else
@load frameworks/cluster/backend/zeromq/connect
@endif

module TestCluster;

const inward = fmt("tcp://127.0.0.1:%d", to_port(getenv("XSUB_PORT")));
const outward = fmt("tcp://127.0.0.1:%d", to_port(getenv("XPUB_PORT")));

redef Cluster::Backend::ZeroMQ::listen_xsub_endpoint = inward;
redef Cluster::Backend::ZeroMQ::connect_xpub_endpoint = inward;
redef Cluster::Backend::ZeroMQ::listen_xpub_endpoint = outward;
redef Cluster::Backend::ZeroMQ::connect_xsub_endpoint = outward;
