##! On a cluster's workers: sends each miss to the proxy that counts its client.

@load ./messages

module Muster::Probing;

type Route: record {
	outbox: Muster::Link::Outbox;
	misses: Misses &default=vector();
	# Seconds for which batches have waited with no answer.
	silent_for: count &default=0;
};

const batch_size = 250;
const max_batches = 200;
const proxy_patience = 5;

global routes: vector of Route;

function transmit_misses(topic: string, envelope: Muster::Link::Envelope,
    misses: any)
	{
	Cluster::publish(topic, misses_sent, envelope, misses as Misses);
	}

function flush_route(route: Route)
	{
	if ( |route$misses| == 0 )
		return;

	if ( |route$outbox$batches| < max_batches )
		Muster::Link::enqueue(route$outbox, route$misses);
	else
		Muster::Runtime::evictions["web_misses"] += |route$misses|;

	route$misses = vector();
	}

# The next proxy stands in for one that is silent.
hook miss_seen(miss: Miss)
	{
	local place = fnv1a32(Muster::Runtime::source_key(miss$client));
	local last = place + |routes|;

	while ( place < last
	    && routes[place % |routes|]$silent_for >= proxy_patience )
		++place;

	local route = routes[place % |routes|];

	route$misses += miss;

	if ( |route$misses| >= batch_size )
		flush_route(route);
	}

hook Muster::Runtime::flush()
	{
	for ( _, route in routes )
		if ( ! Muster::Link::is_backed_up(route$outbox) )
			flush_route(route);
	}

hook Muster::Runtime::each_second()
	{
	for ( _, route in routes )
		route$silent_for = |route$outbox$batches| > 0 && current_time() -
		    route$outbox$heard > 2sec ? route$silent_for + 1 : 0;
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	for ( _, route in routes )
		report$unsettled += |route$misses| + |route$outbox$batches|;
	}

event successes_wanted(proxy: string, clients: set[addr])
    &group="Muster::remote"
	{
	local successes: table[addr] of count;

	for ( client in clients )
		hook reading_successes(client, successes);

	Cluster::publish(Cluster::node_topic(proxy), successes_sent,
	    Muster::Runtime::this_node, successes);
	}

event zeek_init()
	{
	for ( _, proxy in Muster::Runtime::proxies )
		routes += Route($outbox=Muster::Link::open_outbox(Muster::Link::Outbox(
		    $link="misses", $peer=proxy, $transmit=transmit_misses,
		    $polls_when_idle=F)));
	}

hook Muster::Runtime::stop_delivery()
	{
	for ( _, route in routes )
		flush_route(route);
	}
