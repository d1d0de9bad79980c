##! On workers: routes evidence to the proxy that owns its source, and sends it
##! again when that proxy restarts or another takes over.

@load ./observe

module Muster;

type Route: record {
	outbox: Outbox;
	probes: vector of Probe &default=vector();
	alive: bool &default=T;
	disconnected: bool &default=F;
};

# Sources hash to buckets and buckets to proxies, so that a probe costs one look-up.
const buckets = 256;

const proxy_patience = 4sec &redef;
const max_evidence_batches = 200;
const resent_per_tick = 2500;

global routes: table[string] of Route;
global route_of_bucket: vector of Route;

# Buckets whose owner may lack some of the evidence, and what is being sent again.
global stale_buckets: set[count];
global resending: vector of Probe;
global resent_upto = 0;

function transmit_evidence(topic: string, envelope: Envelope, probes: any)
	{
	Cluster::publish(topic, Muster::evidence_batch, envelope, probes as vector of
	    Probe);
	}

function mark_stale(route: Route)
	{
	for ( bucket, owner in route_of_bucket )
		if ( same_object(owner, route) )
			add stale_buckets[bucket];
	}

function post_evidence(route: Route)
	{
	if ( |route$probes| == 0 )
		return;

	if ( |route$outbox$batches| < max_evidence_batches )
		post(route$outbox, route$probes);
	else
		mark_stale(route);

	route$probes = vector();
	}

function send_to_proxy(key: addr, probe: Probe)
	{
	if ( |route_of_bucket| == 0 )
		return;

	local route = route_of_bucket[fnv1a32(key) % buckets];

	route$probes += probe;

	if ( |route$probes| >= batch_size )
		post_evidence(route);
	}

# Rendezvous hashing over the proxies that answer. Cluster::proxy_pool will not
# do: it keeps a frozen proxy, and misses one whose node_up was dropped.
function assign_buckets()
	{
	local bucket = 0;

	while ( bucket < buckets && |routes| > 0 )
		{
		local owner = "";
		local top = "";

		for ( proxy, route in routes )
			if ( route$alive && md5_hash(proxy, bucket) > top )
				{
				top = md5_hash(proxy, bucket);
				owner = proxy;
				}

		if ( bucket < |route_of_bucket|
		    && ! same_object(route_of_bucket[bucket], routes[owner]) )
			add stale_buckets[bucket];

		route_of_bucket[bucket] = routes[owner];
		++bucket;
		}
	}

global started = current_time();
global first_proxy_heard = time_zero;

# A proxy is judged against the one heard last. When all are silent, the fault is
# not theirs, and evidence waits where it is.
function review_proxies()
	{
	local latest = time_zero;
	local changed = F;

	for ( _, route in routes )
		if ( ! route$disconnected )
			latest = max_time(latest, route$outbox$heard);

	if ( latest == time_zero )
		return;

	if ( first_proxy_heard == time_zero )
		first_proxy_heard = latest;

	for ( _, route in routes )
		{
		local alive = ! route$disconnected
		    && latest - max_time(route$outbox$heard, first_proxy_heard) < proxy_patience;

		if ( route$alive && ! alive )
			{
			discard_batches(route$outbox);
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

function resend_evidence()
	{
	for ( _, route in routes )
		if ( route$alive && is_backed_up(route$outbox) )
			return;

	if ( resent_upto == |resending| )
		start_resending();

	local stop = min_count(resent_upto + resent_per_tick, |resending|);

	for ( _, probe in resending[resent_upto:stop] )
		send_to_proxy(source_key(probe$src), probe);

	resent_upto = stop;

	if ( resent_upto == |resending| )
		{
		resending = vector();
		resent_upto = 0;
		}
	}

hook tick() &priority=-5
	{
	if ( |stale_buckets| > 0 || |resending| > 0 )
		resend_evidence();
	}

hook posting()
	{
	for ( _, route in routes )
		if ( ! is_backed_up(route$outbox) )
			post_evidence(route);
	}

hook each_second()
	{
	review_proxies();

	# A proxy that is cut off for long forgets sources that are still active here,
	# and will ask about others that have long been idle.
	for ( _, route in routes )
		if ( route$alive
		    && current_time() - max_time(route$outbox$heard, started) > scan_idle_timeout / 3 )
			{
			mark_stale(route);
			keep_successes_until = packet_time() + scan_idle_timeout / 3;
			}
	}

hook peer_answered(outbox: Outbox)
	{
	if ( outbox$link == "evidence" )
		routes[outbox$peer]$disconnected = F;
	}

hook peer_restarted(outbox: Outbox)
	{
	if ( outbox$link == "evidence" )
		mark_stale(routes[outbox$peer]);
	}

event Cluster::node_down(name: string, id: string)
	{
	if ( name in routes )
		routes[name]$disconnected = T;
	}

hook reporting(report: Report)
	{
	report$unsettled += |stale_buckets| + |resending|;

	for ( _, route in routes )
		report$unsettled += |route$probes| + |route$outbox$batches|;
	}

function send_answer(inquiry: Inquiry, successes: table[addr] of Targets)
	{
	Cluster::publish(Cluster::node_topic(inquiry$proxy), Muster::inquiry_answered,
	    inquiry$id, this_node, successes);
	}

event Muster::inquiry_opened(inquiry: Inquiry)
	{
	hold_inquiry(inquiry);
	}

event Muster::source_pardoned(key: addr)
	{
	pardon_source(key);
	}

event Muster::wanted_batch(envelope: Envelope, wanted: vector of Wanted)
	{
	if ( ! take_batch(envelope) )
		return;

	for ( _, scanner in wanted )
		learn_scanner(scanner);

	confirm(envelope);
	}

event zeek_init()
	{
	for ( _, proxy in nodes_in_role(Cluster::PROXY) )
		routes[proxy] = Route($outbox=open_outbox(Outbox($link="evidence",
		    $peer=proxy, $transmit=transmit_evidence)));

	assign_buckets();
	}

# The last evidence may start inquiries that this worker will not live to answer.
event zeek_done() &priority=5
	{
	local unasked: table[addr] of Targets = table();

	for ( key, reached in successes )
		if ( |reached$targets| >= successes_per_failure
		    || key in suspects
		    || key in young$first )
			unasked[key] = reached$targets;

	Cluster::publish(Cluster::proxy_topic, Muster::worker_parting, unasked);

	for ( _, route in routes )
		post_evidence(route);
	}
