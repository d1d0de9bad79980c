##! The only part that knows the cluster. It carries each source's news to the proxy that owns
##! it, and sends the recent ones again when a proxy restarts or another takes over. Proxies and
##! loggers cannot reach a proxy, so what they count goes through the manager.

@load ../link
@load ./sender

module Muster::Counting;

export {
	## How long a proxy may be silent before the others take its sources.
	const proxy_patience = 4sec &redef;

	## On a worker: says that it has counted all that it ever will.
	global is_finished = F;
}

type Route: record {
	outbox: Muster::Link::Outbox;
	is_alive: bool &default=T;
	is_disconnected: bool &default=F;
	# The proxy's latest announcement that this node has answered.
	round: count &default=0;
};

type Sent: record {
	at: time;
	batch: Batch;
	size: count;
};

redef record Muster::Link::Poll += {
	# Set if the sender has sent all that it had. See horizon.zeek.
	round: count &optional;
	counted_until: time &optional;
	is_finished: bool &optional;
};

const is_sender = Muster::Runtime::is_worker || Muster::Runtime::is_manager;
const peers = is_sender ? Muster::Runtime::proxies : vector(
    Muster::Runtime::manager);
const max_batches = 200;

# An event costs more than its content, so batches fill for this long by the wall clock.
const flush_interval = 200msec;

# A source that matters is in the manager's copies by then.
const recent_memory = 15min;

global routes: table[string] of Route;

# Sources hash to these places. One moves only when its own proxy comes or goes.
global owners: vector of string;

global recent: vector of Sent;
global recent_size = 0;

# The places whose proxy may lack something. Then the same as *owners*, but empty at the others.
global stale: set[count];
global resent_to: vector of string;
global resending: vector of Sent;
global resending_keys: vector of string;

global flushed = current_time();
global counted_until = Muster::Runtime::time_zero;
global last_tick = Muster::Runtime::time_zero;

global batch_sent: event(envelope: Muster::Link::Envelope, batch: Batch);

function transmit(topic: string, envelope: Muster::Link::Envelope, batch: any)
	{
	Cluster::publish(topic, batch_sent, envelope, batch as Batch);
	}

function mark_stale(peer: string)
	{
	for ( place, owner in owners )
		if ( owner == peer )
			add stale[place];
	}

function send(peer: string, batch: Batch)
	{
	if ( peer == Muster::Runtime::this_node )
		hook reached_proxy(batch);
	else if ( |routes[peer]$outbox$batches| < max_batches
	    || zeek_is_terminating() )
		Muster::Link::enqueue(routes[peer]$outbox, batch);
	else if ( is_sender )
		mark_stale(peer);
	else
		Muster::Runtime::evictions["count_batches"] += 1;
	}

function split(batch: Batch, to: vector of string, is_resent: bool)
	{
	local parts: table[string] of Batch;

	for ( peer in to as set[string] )
		parts[peer] = Batch($name=batch$name, $is_resent=is_resent);

	for ( _, probe in batch$probes )
		parts[to[fnv1a32(probe$src) % |to|]]$probes += probe;

	for ( _, attempt in batch$failures )
		parts[to[fnv1a32(attempt$key) % |to|]]$failures += attempt;

	for ( key, successes in batch$successes )
		parts[to[fnv1a32(key) % |to|]]$successes[key] = successes;

	for ( key, counts in batch$counts )
		parts[to[fnv1a32(key) % |to|]]$counts[key] = counts;

	for ( _, each in batch$copies )
		parts[to[fnv1a32(each$key) % |to|]]$copies += each;

	for ( peer, route in routes )
		if ( batch$name == "" ? route$is_alive : peer in parts && size_of(parts[peer]) > 0 )
			send(peer, batch$name == "" ? batch : parts[peer]);
	}

function remember(batch: Batch)
	{
	local size = |batch$probes| + |batch$failures|;

	for ( _, successes in batch$successes )
		size += |successes|;

	recent += Sent($at=network_time(), $batch=Batch($name=batch$name,
	    $probes=batch$probes, $failures=batch$failures,
	    $successes=batch$successes), $size=size);
	recent_size += size;

	while ( recent_size * 4 > Muster::max_counted_items
	    || ( |recent| > 0 && network_time() - recent[0]$at > recent_memory ) )
		{
		recent_size -= recent[0]$size;
		recent[:1] = vector();
		}
	}

hook to_proxies(batch: Batch)
	{
	if ( is_sender && batch$name != "" && ! batch$is_resent )
		remember(batch);

	split(batch, batch$is_resent ? resent_to : owners, batch$is_resent);
	}

hook to_manager(batch: Batch)
	{
	if ( Muster::Runtime::is_manager )
		hook reached_manager(batch, Muster::Runtime::this_node);
	else
		send(Muster::Runtime::manager, batch);
	}

function is_backed_up(): bool
	{
	for ( _, route in routes )
		if ( route$is_alive && Muster::Link::is_backed_up(route$outbox) )
			return T;

	return F;
	}

# A little at a time. The proxies announce again which sources are reported.
function resend()
	{
	if ( |resending| + |resending_keys| == 0 )
		{
		for ( place, owner in owners )
			resent_to[place] = place in stale ? owner : "";

		stale = set();
		resending = recent[0:];

		for ( _, state in counters )
			doubt_reported(state);
@if ( Muster::Runtime::is_manager )
		resending_keys = keys_to_send();
@endif
		}

	for ( _, sent in resending[:100] )
		split(sent$batch, resent_to, T);

	resending = resending[100:];
@if ( Muster::Runtime::is_manager )
	send_saved(resending_keys[:2000]);
	resending_keys = resending_keys[2000:];
@endif
	}

# Cluster::proxy_pool keeps a frozen proxy, and misses one whose node_up was dropped.
function assign_owners()
	{
	local alive: vector of string = vector();

	for ( _, peer in peers )
		if ( routes[peer]$is_alive )
			alive += peer;

	local earlier = owners;

	owners = vector();

	while ( |owners| < 12 * |peers| )
		owners += routes[peers[|owners| % |peers|]]$is_alive ? peers[|owners| % |peers|] :
		    alive[|owners| / |peers| % |alive|];

	# At the start, only the manager has something to send: the last run's copies.
	for ( place, owner in owners )
		if ( |earlier| > 0 ? owner != earlier[place] : Muster::Runtime::is_manager &&
		    Muster::Runtime::has_proxies )
			add stale[place];
	}

global first_heard = Muster::Runtime::time_zero;

# A proxy is compared with the one heard last. When all are silent, the fault is
# not theirs, and batches wait where they are.
hook Muster::Runtime::each_second()
	{
	local latest = Muster::Runtime::time_zero;
	local has_changed = F;

	for ( _, route in routes )
		if ( ! route$is_disconnected )
			latest = Muster::Runtime::later(latest, route$outbox$heard);

	first_heard = first_heard == Muster::Runtime::time_zero ? latest : first_heard;

	for ( _, route in routes )
		if ( latest > Muster::Runtime::time_zero
		    && route$is_alive != ( ! route$is_disconnected && latest - Muster::Runtime::later(route$outbox$heard, first_heard) < proxy_patience ) )
			{
			has_changed = T;
			route$is_alive = ! route$is_alive;

			if ( ! route$is_alive )
				Muster::Link::discard(route$outbox);
			}

	if ( has_changed )
		assign_owners();
	}

function peer_answered(peer: string, has_restarted: bool)
	{
	routes[peer]$is_disconnected = F;

	if ( has_restarted && is_sender )
		mark_stale(peer);
	}

event Cluster::node_down(name: string, id: string)
	{
	if ( name in routes )
		routes[name]$is_disconnected = T;
	}

function has_sent_all(): bool
	{
	return |stale| + |resending| + |resending_keys| == 0 && ! is_backed_up();
	}

hook Muster::Runtime::flush()
	{
	if ( |current_time() - flushed| >= |flush_interval| && ! is_backed_up() )
		{
		flushed = current_time();

		if ( |stale| + |resending| + |resending_keys| > 0 )
			resend();

@if ( ! is_sender )
		for ( _, state in counters )
			{
			state$batch$successes = state$successes;
			start_generation(state);
			}
@endif

		flush_all();

		# After a gap in the traffic, the clock is ahead of the timers for what came before.
		counted_until = has_sent_all() ? last_tick : counted_until;
		}

	for ( _, state in counters )
		if ( size_of(state$batch) >= max_counts / 5 )
			flush(state);

	last_tick = network_time();
	}

hook Muster::Link::polling(poll: Muster::Link::Poll)
	{
	if ( poll$envelope$link != "counts" || ! is_sender )
		return;

	poll$round = has_sent_all() ? routes[poll$peer]$round : 0;

	if ( Muster::Runtime::is_worker )
		poll$counted_until = counted_until;

	if ( is_finished && counted_until == last_tick )
		poll$is_finished = T;
	}

event Muster::Counting::announced(proxy: string, news: Announcement)
    &group="Muster::remote" &is_used
	{
	for ( _, batch in answer(news, function[proxy](key: addr): bool
		{
		return owners[fnv1a32(key) % |owners|] == proxy;
		}) )
		{
		remember(batch);
		send(proxy, batch);
		}

	routes[proxy]$round = max_count(routes[proxy]$round, news$round);

	if ( news$round > 0 )
		Muster::Link::poll(routes[proxy]$outbox);
	}

@if ( Muster::Runtime::is_proxy )
hook announce(news: Announcement) &priority=5
	{
	Cluster::publish(Cluster::worker_topic, announced, Muster::Runtime::this_node,
	    news);

	if ( Muster::Runtime::has_proxies )
		Cluster::publish(Cluster::node_topic(Muster::Runtime::manager), announced,
		    Muster::Runtime::this_node, news);
	}

# By sender: the run that has been told of all reported sources.
global runs_told: table[string] of string &default="";

hook Muster::Link::caught_up(poll: Muster::Link::Poll)
	{
	local node = poll$envelope$node;

	if ( ! poll?$round || node == Muster::Runtime::this_node )
		return;

	senders[node] = Sender($round=poll$round);

	if ( poll?$counted_until )
		newest = Muster::Runtime::later(newest, poll$counted_until);

	if ( poll?$counted_until && ! poll?$is_finished )
		senders[node]$until = poll$counted_until;

	if ( runs_told[node] != poll$envelope$run )
		for ( _, state in counters )
			for ( _, tally in state$tallies )
				if ( tally$is_reported )
					tell_senders(tally);

	runs_told[node] = poll$envelope$run;
	}
@endif

event batch_sent(envelope: Muster::Link::Envelope, batch: Batch)
    &group="Muster::remote"
	{
	if ( ! Muster::Link::accept(envelope) )
		return;

	if ( ( envelope$node in Cluster::nodes &&
	    Cluster::nodes[envelope$node]$node_type == Cluster::WORKER )
	    || ! Muster::Runtime::is_manager )
		hook reached_proxy(batch);
	else
		{
		hook reached_manager(batch, envelope$node);

		if ( batch$name != "" )
			{
			counters[batch$name]$batch$failures += batch$failures;

			for ( key, successes in batch$successes )
				for ( [dst, p, item, _], ts in successes )
					Muster::count_success(batch$name, key, item, dst, p, ts);
			}
		}

@if ( Muster::Runtime::is_proxy )
	if ( batch?$stopped )
		{
		newest = Muster::Runtime::later(newest, batch$stopped);
		delete senders[envelope$node];
		}
@endif

	Muster::Link::acknowledge(envelope, Muster::Link::WITH_NEXT_POLL);
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |resending| + |resending_keys| + |stale|;

	for ( _, state in counters )
		report$unsettled += size_of(state$batch);

	for ( _, route in routes )
		report$unsettled += |route$outbox$batches|;
	}

event zeek_init() &priority=1000
	{
	for ( _, peer in peers )
		routes[peer] = Route($outbox=Muster::Link::open_outbox(Muster::Link::Outbox(
		    $link="counts", $peer=peer, $transmit=transmit,
		    $on_answer=peer_answered, $polls_when_idle=is_sender)));

	assign_owners();
	}

# No proxy can ask any more, so it gets the successes that may belong to a pending decision.
const last_successes = 20sec;

hook Muster::Runtime::stop_delivery() &priority=10
	{
	if ( ! Muster::Runtime::is_worker )
		return;

	for ( _, state in counters )
		for ( key, successes in state$successes )
			{
			local latest = some_of(successes, network_time() - last_successes,
			    state$counter$max_successes);

			if ( |latest| > 0 )
				state$batch$successes[key] = latest;
			}

	flush_all();

	for ( peer in routes )
		send(peer, Batch($stopped=network_time()));
	}
