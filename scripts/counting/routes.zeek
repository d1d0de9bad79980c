##! The only part that knows the cluster. It carries each source's updates to the proxy
##! that owns it, and sends them all again when that proxy restarts or another takes over.
##! Proxies and loggers cannot reach a proxy, so what they count goes through the manager.

@load ../link
@load ./count
@load ./services

module Muster::Counting;

export {
	## How long a proxy may be silent before the others take its sources.
	const proxy_patience = 4sec &redef;

	## On a worker: says that it has counted all that it ever will.
	global is_finished = F;
}

type Route: record {
	outbox: Muster::Link::Outbox;
	batch: Batch &default=Batch();
	alive: bool &default=T;
	disconnected: bool &default=F;
};

redef record Muster::Link::Poll += {
	counted_until: time &optional;
	is_last: bool &optional;
};

# In items.
const batch_size = 500;
const resent_per_tick = 3000;
const max_batches = 200;

# Sources hash to buckets, and buckets to proxies.
const buckets = 256;

# A paused or full tally is begun again after this long.
const min_sender_memory = 1min;

const reaches_proxies = Muster::Runtime::is_worker
    || Muster::Runtime::is_manager;

global routes: table[string] of Route;
global route_of_bucket: vector of Route;

global unsent: vector of Muster::Tally;
global counted_until = Muster::Runtime::time_zero;
global last_flush = Muster::Runtime::time_zero;

# Buckets whose owner may lack something, and what is being sent again for which of them.
global stale_buckets: set[count];
global resent_buckets: set[count];
global resending: vector of any;

global batch_sent: event(envelope: Muster::Link::Envelope, batch: Batch);

function transmit(topic: string, envelope: Muster::Link::Envelope, batch: any)
	{
	Cluster::publish(topic, batch_sent, envelope, batch as Batch);
	}

function bucket_of(src: addr): count
	{
	return fnv1a32(Muster::Runtime::source_key(src)) % buckets;
	}

function mark_stale(route: Route)
	{
	for ( bucket, owner in route_of_bucket )
		if ( same_object(owner, route) )
			add stale_buckets[bucket];
	}

function flush_route(route: Route)
	{
	local batch = route$batch;

	if ( batch$size == 0 )
		return;

	route$batch = Batch();

	if ( Muster::Runtime::is_worker )
		batch$until = last_flush;

	if ( route$outbox$peer == Muster::Runtime::this_node )
		hook reached_proxy(batch);
	else if ( |route$outbox$batches| < max_batches )
		Muster::Link::enqueue(route$outbox, batch);
	else if ( reaches_proxies )
		mark_stale(route);
	else
		Muster::Runtime::evictions["count_updates"] += batch$size;
	}

function grow(route: Route, size: count)
	{
	route$batch$size += size;

	if ( route$batch$size >= batch_size )
		flush_route(route);
	}

function send(update: Update)
	{
	local route = route_of_bucket[bucket_of(update$src)];

	route$batch$updates += update;
	grow(route, 2 + |update$failures| + |update$successes| + ( update?$hosts ?
	    |update$hosts| / 4 : 0 ));
	}

# A proxy that misses it is told again within the hour.
hook telling(learned: Learned)
	{
	for ( _, route in routes )
		if ( route$alive )
			{
			route$batch$learned += learned;
			grow(route, 1 + |learned$services|);
			}
	}

hook changed(tally: Muster::Tally, is_failure: bool)
	{
	if ( tally?$news )
		return;

	tally$news = empty_update(tally);
	tally$has_changed = T;
	unsent += tally;
	}

# The proxy may have forgotten what a sender takes for told, so a sender forgets too.
function is_spent(tally: Muster::Tally): bool
	{
	local counter = owners[tally$owner]$counter;
	local age = network_time() - tally$born;

	return age > min_interval(counter$window, max_sender_memory)
	    || |tally$failures| >= counter$max_failures
	    || ( age > min_sender_memory && tally$resume_at > 0 );
	}

function send_news()
	{
	for ( _, tally in unsent )
		{
		local update = tally$news;

		update$src = tally$src;
		update$first = tally$first;
		update$last = tally$last;
		add_own_share(update, tally);

		if ( tally$resume_at > 0 )
			{
			update$hosts = tally$hosts;
			update$ports = tally$ports;
			tally$hosts = set();
			tally$ports = set();
			}

		delete tally$news;
		tally$has_changed = F;
		send(update);

		if ( tally?$shelf && is_spent(tally) )
			drop(tally);
		}

	unsent = vector();
	}

function start_resending()
	{
	resent_buckets = stale_buckets;
	stale_buckets = set();

@if ( Muster::Runtime::is_manager )
	if ( Muster::Runtime::has_proxies )
		for ( _, key in keys_to_restore() )
			resending[|resending|] = key;
@endif

	for ( _, tallies in counted )
		for ( _, tally in tallies$by_key )
			resending[|resending|] = tally;
	}

global resent = 0;

function resend()
	{
	local work = 0;

	for ( _, route in routes )
		if ( route$alive && Muster::Link::is_backed_up(route$outbox) )
			return;

	if ( |resending| == 0 )
		start_resending();

	while ( resent < |resending| && work < resent_per_tick )
		{
		local entry = resending[resent];
		local batch = Batch();

		if ( entry is Muster::Tally )
			batch$updates += whole(entry as Muster::Tally);

@if ( Muster::Runtime::is_manager )
		if ( entry is string )
			batch = read_copy(entry as string);
@endif

		for ( _, update in batch$updates )
			{
			work += |update$failures| + |update$successes|;

			if ( bucket_of(update$src) in resent_buckets )
				send(update);
			}

		for ( _, learned in batch$learned )
			hook telling(learned);

		++resent;
		++work;
		}

	if ( resent == |resending| )
		{
		resending = vector();
		resent = 0;
		}
	}

# Rendezvous hashing among the proxies that answer: a bucket moves only when its own comes
# or goes. Cluster::proxy_pool keeps a frozen proxy, and misses one whose node_up was dropped.
function assign_buckets()
	{
	local bucket = 0;

	while ( bucket < buckets )
		{
		local owner = "";

		for ( proxy, route in routes )
			if ( route$alive
			    && ( owner == "" || sha256_hash(proxy, bucket) > sha256_hash(owner, bucket) ) )
				owner = proxy;

		if ( bucket < |route_of_bucket|
		    && route_of_bucket[bucket]$outbox$peer != owner )
			add stale_buckets[bucket];

		route_of_bucket[bucket] = routes[owner];
		++bucket;
		}
	}

global first_heard = Muster::Runtime::time_zero;

# A proxy is compared with the one heard last. When all are silent, the fault is
# not theirs, and updates wait where they are.
hook Muster::Runtime::each_second()
	{
	local latest = Muster::Runtime::time_zero;
	local has_changed = F;

	for ( _, route in routes )
		if ( ! route$disconnected )
			latest = Muster::Runtime::later(latest, route$outbox$heard);

	if ( latest == Muster::Runtime::time_zero )
		return;

	if ( first_heard == Muster::Runtime::time_zero )
		first_heard = latest;

	for ( _, route in routes )
		{
		local alive = ! route$disconnected
		    && latest - Muster::Runtime::later(route$outbox$heard, first_heard) < proxy_patience;

		if ( route$alive && ! alive )
			{
			Muster::Link::discard(route$outbox);
			route$batch = Batch();
			}

		has_changed = has_changed || alive != route$alive;
		route$alive = alive;
		}

	if ( has_changed )
		assign_buckets();
	}

function peer_answered(peer: string, restarted: bool)
	{
	routes[peer]$disconnected = F;

	if ( restarted && reaches_proxies )
		{
		mark_stale(routes[peer]);

		for ( _, tallies in counted )
			clear_table(tallies$told);
		}
	}

event Cluster::node_down(name: string, id: string)
	{
	if ( name in routes )
		routes[name]$disconnected = T;
	}

function unsent_batches(): count
	{
	local waiting = |stale_buckets| + |resending|;

	for ( _, route in routes )
		waiting += route$outbox$enqueued - route$outbox$sent;

	return waiting;
	}

function flush_routes(at_once: bool)
	{
	if ( |unsent| > 0 )
		send_news();

	if ( Muster::Runtime::has_proxies && for_manager$size > 0 )
		{
		local own = routes[Muster::Runtime::manager];

		flush_route(own);
		own$batch = for_manager;
		for_manager = Batch();
		flush_route(own);
		}

	for ( _, route in routes )
		if ( route$batch$size > 0
		    && ( at_once || ! Muster::Link::is_backed_up(route$outbox) ) )
			flush_route(route);
	}

hook Muster::Runtime::flush()
	{
	if ( |stale_buckets| + |resending| > 0 )
		resend();

	flush_routes(F);

	# After a gap in the traffic, the clock is ahead of the timers for what came before.
	if ( unsent_batches() == 0 )
		counted_until = last_flush;

	last_flush = network_time();
	}

hook Muster::Link::polling(poll: Muster::Link::Poll)
	{
	if ( poll$envelope$link != "counts" || ! Muster::Runtime::is_worker )
		return;

	poll$counted_until = counted_until;
	poll$is_last = is_finished && |unsent| + unsent_batches() == 0;
	}

@if ( Muster::Runtime::is_proxy )
hook Muster::Link::caught_up(poll: Muster::Link::Poll)
	{
	if ( poll?$counted_until )
		worker_passed(poll$envelope$node, poll$counted_until, poll$is_last);
	}
@endif

event batch_sent(envelope: Muster::Link::Envelope, batch: Batch)
    &group="Muster::remote"
	{
	if ( ! Muster::Link::accept(envelope) )
		return;

	if ( Muster::Runtime::is_proxy )
		hook reached_proxy(batch);
	else
		{
		hook reached_manager(batch, envelope$node);

		for ( _, update in batch$updates )
			send(update);

		for ( _, learned in batch$learned )
			hook telling(learned);
		}

@if ( Muster::Runtime::is_proxy )
	if ( batch$is_last )
		worker_passed(envelope$node, batch$until, T);
@endif

	Muster::Link::acknowledge(envelope, Muster::Link::WITH_NEXT_POLL);
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |unsent| + |stale_buckets| + |resending|;

	for ( _, route in routes )
		report$unsettled += route$batch$size + |route$outbox$batches|;
	}

event zeek_init() &priority=1000
	{
	for ( _, peer in reaches_proxies ? Muster::Runtime::proxies : vector(
	    Muster::Runtime::manager) )
		routes[peer] = Route($outbox=Muster::Link::open_outbox(Muster::Link::Outbox(
		    $link="counts", $peer=peer, $transmit=transmit,
		    $on_answer=peer_answered,
		    $polls_when_idle=reaches_proxies)));

	assign_buckets();

	# The last run's copies.
	if ( Muster::Runtime::is_manager )
		for ( _, route in routes )
			mark_stale(route);
	}

hook Muster::Runtime::stop_delivery() &priority=10
	{
	last_flush = network_time();

	if ( |unsent| > 0 )
		send_news();

	if ( Muster::Runtime::is_worker )
		for ( _, route in routes )
			{
			route$batch$is_last = T;
			++route$batch$size;
			}

	flush_routes(T);
	}
