##! On proxies: sets a client's misses against its successes on all workers, and
##! reports it if they outweigh them.

@load ./counts

module Muster::Probing;

type Query: record {
	client: Client;
	# The miss that crossed the threshold, and how many paths there were by then.
	miss: Miss;
	paths: count;
	# By worker.
	answers: table[string] of count &default=table();
	times_asked: count &default=0;
};

# The rest of a page may still be loading.
const grace = 3sec;

# Queries go out each second. A worker that misses them all is taken to have no successes.
const max_asks = 10;

const misses_per_success = 2.0;

# So that fetching one page again and again excuses only so much.
const max_successes_per_uri = 25;

# By source key.
global queries: table[addr] of Query;
global to_report: table[addr] of Client;

function offset_of(successes: count): double
	{
	local bits_set = Muster::Runtime::bits_set(successes % one_success);
	local total = successes >> uri_bits;

	# With half of the bits set, the URIs may be any number.
	return misses_per_success * ( bits_set * 2 > uri_bits ? total : min_count(
	    total, bits_set * max_successes_per_uri) );
	}

function is_probing(client: Client): bool
	{
	# Sums of fractions are not exact.
	return client$weight + 0.0001 >= Muster::web_probing_threshold
	    && client$weight > client$offset;
	}

hook counted(key: addr, client: Client)
	{
	if ( client?$alarm )
		to_report[key] = client;
	else if ( key !in queries
	    && is_probing(client)
	    && |queries| < max_counted_clients )
		queries[key] = Query($client=client, $miss=client$latest, $paths=|client$paths|);
	}

function alarm_for(miss: Miss, msg: string): Muster::Alarm
	{
	local alarm = Muster::Alarm($ts=miss$ts, $note=Muster::Web_Probing,
	    $src=miss$client, $dst=miss$server, $p=miss$p,
	    $rule="missing-paths", $severity="medium", $technique="T1595.003",
	    $msg=msg);

	if ( miss?$uri )
		alarm$uri = miss$uri;

	if ( miss?$proxy )
		alarm$proxy = miss$proxy;

	return alarm;
	}

# The alarm goes with each, since an exemption may have dropped it before.
function activity_of(client: Client): Muster::Activity
	{
	local activity = Muster::Activity($note=Muster::Web_Probing,
	    $src=client$latest$client, $first=client$first,
	    $last=client$latest$ts, $probes=client$unreported,
	    $hosts=client$servers, $alarm=copy(client$alarm));

	client$first = client$latest$ts;
	client$servers = set();
	client$unreported = 0;
	return activity;
	}

function decide(key: addr)
	{
	local query = queries[key];
	local client = query$client;
	local all_successes = 0;

	delete queries[key];

	for ( _, answer in query$answers )
		all_successes = merge_successes(all_successes, answer);

	local earlier_offset = client$offset;

	client$offset = offset_of(all_successes);

	if ( ! is_probing(client) )
		return;

	# Successes that offset its misses have gone, as when a worker restarts.
	if ( client$offset < earlier_offset )
		{
		if ( key in clients )
			forget_client(key);

		return;
		}

	client$alarm = alarm_for(query$miss, fmt("%s asked for %d different paths that were missing or redirected, and had %d successes",
	    query$miss$client, query$paths, all_successes >> uri_bits));
	client$alarm$evidence = 2 * client$browser_weight > client$weight ? "browser" :
	    query$miss$evidence == "browser" ? "handshake" :
	    query$miss$evidence;
	Muster::observe(activity_of(client));
	}

function take_answers(worker: string, successes: table[addr] of count)
	{
	for ( key, answer in successes )
		if ( key in queries )
			{
			queries[key]$answers[worker] = answer;

			if ( |queries[key]$answers| == |Muster::Runtime::workers| )
				decide(key);
			}
	}

event successes_sent(worker: string, successes: table[addr] of count)
    &group="Muster::remote"
	{
	take_answers(worker, successes);
	}

function ask_workers(before: time)
	{
	local due: set[addr];
	local overdue: vector of addr = vector();

	for ( key, query in queries )
		if ( query$miss$ts > before )
			next;
		else if ( ++query$times_asked > max_asks )
			overdue += key;
		else
			add due[key];

	for ( _, key in overdue )
		decide(key);

	if ( |due| == 0 )
		return;

	if ( Muster::Runtime::clustered )
		{
		Cluster::publish(Cluster::worker_topic, successes_wanted,
		    Muster::Runtime::this_node, due);
		return;
		}

	local found: table[addr] of count;

	for ( key in due )
		hook reading_successes(key, found);

	take_answers(Muster::Runtime::this_node, found);
	}

function report_further_misses()
	{
	for ( _, client in to_report )
		Muster::observe(activity_of(client));

	to_report = table();
	}

hook Muster::Runtime::expire() &priority=1
	{
	if ( |queries| > 0 && ! Muster::Runtime::clustered )
		ask_workers(Muster::Runtime::now() - grace);

	if ( |to_report| > 0 && Muster::backlog_has_room() )
		report_further_misses();
	}

hook Muster::Runtime::each_second()
	{
	if ( Muster::Runtime::clustered )
		ask_workers(Muster::Runtime::now() - grace);
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |queries| + |to_report|;
	}

# In a cluster the workers are gone by now, and no client is reported unheard.
hook Muster::Runtime::stop_detectors()
	{
	if ( ! Muster::Runtime::clustered )
		ask_workers(network_time());

	report_further_misses();
	}
