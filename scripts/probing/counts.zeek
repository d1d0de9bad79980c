##! On proxies: adds up each client's misses, in bounded space.

@load ./messages

module Muster::Probing;

type Client: record {
	first: time;
	latest: Miss;
	paths: set[count] &default=set();
	servers: set[addr] &default=set();
	weight: double &default=0.0;
	# The part of it that a web page may have caused.
	browser_weight: double &default=0.0;
	# Misses that its incident does not have yet, repeats included.
	unreported: count &default=0;
	# The weight that its successes offset, as last heard.
	offset: double &default=0.0;
	# Set once it is reported.
	alarm: Muster::Alarm &optional;
};

const max_counted_clients = 20000;
const max_paths = 200000;
const max_paths_per_client = 5000;
const max_servers = 16;
const max_first_misses = 30000;

# By source key.
global clients: table[addr] of Client;
global paths_held = 0;
global clients_expired = Muster::Runtime::time_zero;

# Most clients miss once. They wait here, so that a flood of them displaces no prober.
global first_misses: table[addr] of Miss;
global older_first_misses: table[addr] of Miss;

# Runs for a client whose misses have just been counted.
global counted: hook(key: addr, client: Client);

function forget_paths(client: Client)
	{
	paths_held -= |client$paths|;
	client$paths = set();
	}

function forget_client(key: addr)
	{
	forget_paths(clients[key]);
	delete clients[key];
	}

function evict_clients()
	{
	local keys: vector of addr = vector();
	local weights: vector of count = vector();

	# Those that hold many paths for little weight are the first to go.
	for ( key, client in clients )
		{
		keys += key;
		weights += client?$alarm ? 1000 : double_to_count(|clients| >=
		    max_counted_clients ? 100 * client$weight : 1000 *
		    client$weight / |client$paths|);
		}

	for ( _, place in Muster::Runtime::evict("web_clients", weights, 10) )
		forget_client(keys[place]);
	}

function add_miss(client: Client, miss: Miss)
	{
	++client$unreported;

	if ( |client$servers| < max_servers )
		add client$servers[miss$server];

	if ( miss$ts >= client$latest$ts )
		client$latest = miss;

	if ( client?$alarm || miss$path in client$paths )
		return;

	add client$paths[miss$path];
	++paths_held;
	client$weight += miss$weight;

	if ( miss$evidence == "browser" )
		client$browser_weight += miss$weight;
	}

function is_outdated(client: Client, now: time): bool
	{
	if ( client?$alarm )
		return now - client$latest$ts > Muster::incident_idle_timeout;

	return now - client$first > Muster::web_probing_window
	    || |client$paths| >= max_paths_per_client;
	}

# False if the client has not missed lately. Its miss is then kept for the next time.
function start_counting(key: addr, miss: Miss): bool
	{
	local earlier = key in first_misses ? first_misses : older_first_misses;

	if ( key in earlier
	    && miss$ts - earlier[key]$ts <= Muster::web_probing_window )
		{
		clients[key] = Client($first=earlier[key]$ts, $latest=earlier[key]);
		add_miss(clients[key], earlier[key]);
		delete earlier[key];
		return T;
		}

	if ( |first_misses| >= max_first_misses )
		{
		older_first_misses = first_misses;
		first_misses = table();
		}

	delete miss$uri;
	first_misses[key] = miss;
	return F;
	}

hook miss_seen(miss: Miss)
	{
	local key = Muster::Runtime::source_key(miss$client);

	if ( |clients| >= max_counted_clients || paths_held >= max_paths )
		evict_clients();

	if ( key in clients && is_outdated(clients[key], miss$ts) )
		forget_client(key);

	if ( key !in clients && ! start_counting(key, miss) )
		return;

	add_miss(clients[key], miss);
	hook counted(key, clients[key]);
	}

event misses_sent(envelope: Muster::Link::Envelope, misses: Misses)
    &group="Muster::remote"
	{
	if ( ! Muster::Link::accept(envelope) )
		return;

	for ( _, miss in misses )
		hook miss_seen(miss);

	Muster::Link::acknowledge(envelope, Muster::Link::UNLESS_BUSY);
	}

hook Muster::Runtime::expire()
	{
	local now = Muster::Runtime::now();

	if ( now - clients_expired < 10min )
		return;

	local outdated: vector of addr = vector();

	clients_expired = now;

	for ( key, client in clients )
		if ( is_outdated(client, now) )
			outdated += key;

	for ( _, key in outdated )
		forget_client(key);
	}
