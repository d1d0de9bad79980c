##! On workers: routes probes to the proxy that owns their source, and sends them
##! again when that proxy restarts or another takes over.

@load ./attempts

module Muster::Scans;

type Route: record {
	outbox: Muster::Link::Outbox;
	probes: vector of Probe &default=vector();
	alive: bool &default=T;
	disconnected: bool &default=F;
};

const proxy_patience = 4sec &redef;
const max_probe_batches = 200;
const resent_per_tick = 2500;

global routes: table[string] of Route;
global route_of_bucket: vector of Route;

# Buckets whose owner may lack some probes, and what is being sent again.
global stale_buckets: set[count];
global resending: vector of Probe;
global resent_upto = 0;

function transmit_probes(topic: string, envelope: Muster::Link::Envelope,
    batch: any)
	{
	if ( batch is Learned )
		Cluster::publish(topic, learned_sent, envelope, batch as Learned);
	else
		Cluster::publish(topic, probes_sent, envelope, batch as vector of Probe);
	}

function mark_stale(route: Route)
	{
	for ( bucket, owner in route_of_bucket )
		if ( same_object(owner, route) )
			add stale_buckets[bucket];
	}

function flush_route(route: Route)
	{
	if ( |route$probes| == 0 )
		return;

	if ( |route$outbox$batches| < max_probe_batches )
		Muster::Link::enqueue(route$outbox, route$probes);
	else
		mark_stale(route);

	route$probes = vector();
	}

hook send_probe(key: addr, probe: Probe)
	{
	local route = route_of_bucket[fnv1a32(key) % buckets];

	route$probes += probe;

	if ( |route$probes| >= batch_size )
		flush_route(route);
	}

# Every proxy needs it. One that misses it is told again within the hour.
hook send_learned(learned: Learned)
	{
	for ( _, route in routes )
		if ( route$alive && |route$outbox$batches| < max_probe_batches )
			Muster::Link::enqueue(route$outbox, learned);
	}

# Among the proxies that answer. Cluster::proxy_pool will not do: it keeps a frozen
# proxy, and misses one whose node_up was dropped.
function assign_buckets()
	{
	local alive: vector of string = vector();

	for ( proxy, route in routes )
		if ( route$alive )
			alive += proxy;

	for ( bucket, owner in bucket_owners(alive) )
		{
		if ( bucket < |route_of_bucket|
		    && ! same_object(route_of_bucket[bucket], routes[owner]) )
			add stale_buckets[bucket];

		route_of_bucket[bucket] = routes[owner];
		}
	}

global started = current_time();
global first_proxy_heard = Muster::Runtime::time_zero;

# A proxy is compared with the one heard last. When all are silent, the fault is
# not theirs, and probes wait where they are.
function review_proxies()
	{
	local latest = Muster::Runtime::time_zero;
	local changed = F;

	for ( _, route in routes )
		if ( ! route$disconnected )
			latest = Muster::Runtime::later(latest, route$outbox$heard);

	if ( latest == Muster::Runtime::time_zero )
		return;

	if ( first_proxy_heard == Muster::Runtime::time_zero )
		first_proxy_heard = latest;

	for ( _, route in routes )
		{
		local alive = ! route$disconnected
		    && latest - Muster::Runtime::later(route$outbox$heard, first_proxy_heard) < proxy_patience;

		if ( route$alive && ! alive )
			{
			Muster::Link::discard(route$outbox);
			route$probes = vector();
			}

		changed = changed || alive != route$alive;
		route$alive = alive;
		}

	if ( changed )
		assign_buckets();
	}

# In any other order, a proxy would see a long pause in a slow scan and start afresh.
function latest_first(probes: vector of Probe): vector of Probe
	{
	for ( place, probe in probes )
		if ( probe$ts > probes[0]$ts )
			{
			probes[place] = probes[0];
			probes[0] = probe;
			}

	return probes;
	}

function start_resending()
	{
	resending = vector();
	resent_upto = 0;

	for ( key in suspects )
		if ( fnv1a32(key) % buckets in stale_buckets )
			resending += latest_first(probes_of(key));

	for ( _, glimpsed in vector(young$second, young$first, old$second, old$first) )
		for ( key, probe in glimpsed )
			if ( fnv1a32(key) % buckets in stale_buckets )
				resending += probe;

	clear_table(stale_buckets);
	}

function resend_probes()
	{
	for ( _, route in routes )
		if ( route$alive && Muster::Link::is_backed_up(route$outbox) )
			return;

	if ( resent_upto == |resending| )
		start_resending();

	local stop = min_count(resent_upto + resent_per_tick, |resending|);

	for ( _, probe in resending[resent_upto:stop] )
		hook send_probe(Muster::Runtime::source_key(probe$src), probe);

	resent_upto = stop;

	if ( resent_upto == |resending| )
		{
		resending = vector();
		resent_upto = 0;
		}
	}

hook Muster::Runtime::tick()
	{
	if ( |stale_buckets| > 0 || |resending| > 0 )
		resend_probes();
	}

hook Muster::Runtime::flush()
	{
	for ( _, route in routes )
		if ( ! Muster::Link::is_backed_up(route$outbox) )
			flush_route(route);
	}

hook Muster::Runtime::each_second()
	{
	review_proxies();

	# A proxy that is cut off for long forgets sources that are still active here,
	# and will ask about others that have long been idle.
	for ( _, route in routes )
		if ( route$alive
		    && current_time() - Muster::Runtime::later(route$outbox$heard, started) > Muster::scan_idle_timeout / 3 )
			{
			mark_stale(route);
			keep_successes_until = Muster::Runtime::now() + Muster::scan_idle_timeout / 3;
			}
	}

function proxy_answered(proxy: string, restarted: bool)
	{
	routes[proxy]$disconnected = F;

	if ( ! restarted )
		return;

	mark_stale(routes[proxy]);
	clear_table(told_services);
	}

event Cluster::node_down(name: string, id: string)
	{
	if ( name in routes )
		routes[name]$disconnected = T;
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |stale_buckets| + |resending|;

	for ( _, route in routes )
		report$unsettled += |route$probes| + |route$outbox$batches|;
	}

event zeek_init()
	{
	for ( _, proxy in Muster::Runtime::proxies )
		routes[proxy] = Route($outbox=Muster::Link::open_outbox(Muster::Link::Outbox(
		    $link="probes", $peer=proxy, $transmit=transmit_probes,
		    $on_answer=proxy_answered)));

	assign_buckets();
	}

hook Muster::Runtime::stop_delivery()
	{
	for ( _, route in routes )
		flush_route(route);
	}
