##! Takes the nodes of run-cluster through a test. The manager starts the next
##! phase when every node has finished the current one. All that is said is
##! repeated on each beat, since events are lost until the nodes are connected.

@load base/frameworks/cluster
@load base/frameworks/packet-filter
@load base/frameworks/reporter
@load base/frameworks/telemetry

module TestCluster;

export {
	## The test runs until the logger has this many rows of muster_alarm.log.
	const alarms = 0 &redef;

	## Runs once on each node, when all nodes are connected.
	global started: event();

	## Runs on each node, again and again. Break to keep the cluster running.
	global finished: hook();
}

redef exit_only_after_terminate = T;
redef Log::default_rotation_interval = 0secs;

const CONNECTING = 0;
const RUNNING = 1;
const DRAINING = 2;
const SETTLED = 3;

global beat: event();
global hello: event(node: string);
global goodbye: event(node: string);
global phase_is: event(current: count);
global phase_done: event(node: string, done: count);

const role = Cluster::local_node_type();
const beat_interval = 100msec;

global phase = CONNECTING;
global nodes_done: set[string];
global heard: set[string];
global gone: set[string];
global file_read = F;
global alarms_logged = 0;
global beats_since_stop = 0;

# Broker does not connect two nodes of one role. Callers loop over these to publish,
# since ZAM cannot inline a function that takes an event.
function peers(): set[string]
	{
	local names: set[string];

	for ( name, node in Cluster::nodes )
		if ( node$node_type != role )
			add names[name];

	return names;
	}

function is_connected(): bool
	{
	# Broker discards logs until the logger has joined its pool.
	if ( Cluster::backend == Cluster::CLUSTER_BACKEND_BROKER
	    && role != Cluster::LOGGER
	    && Cluster::logger_pool$alive_count == 0 )
		return F;

	return heard == peers();
	}

function has_run(): bool
	{
	return ( file_read || ! reading_traces() )
	    && ( role != Cluster::LOGGER || alarms_logged >= alarms )
	    && hook finished();
	}

function is_drained(): bool
	{
	for ( _, metric in Telemetry::collect_metrics("zeek",
	    "muster_alarms_pending") )
		if ( metric$value > 0 )
			return F;

	return T;
	}

# A node stops once it has read what the nodes that stopped before it had sent.
function may_stop(): bool
	{
	# Nothing marks the end of a node's logs, so the logger gets zeekctl's second.
	# It is counted in beats, which a busy machine cannot skip.
	if ( role == Cluster::LOGGER )
		return beats_since_stop > 10;

	for ( name in peers() - gone )
		if ( Cluster::nodes[name]$node_type == Cluster::WORKER
		    || ( Cluster::nodes[name]$node_type == Cluster::PROXY && role == Cluster::MANAGER ) )
			return beats_since_stop > 50;

	return T;
	}

function take_turn()
	{
	if ( phase == CONNECTING )
		for ( name in peers() )
			Cluster::publish(Cluster::node_topic(name), TestCluster::hello,
			    Cluster::node);

	if ( ( phase == CONNECTING && is_connected() )
	    || ( phase == RUNNING && has_run() )
	    || ( phase == DRAINING && is_drained() ) )
		{
		if ( role == Cluster::MANAGER )
			event TestCluster::phase_done(Cluster::node, phase);
		else
			Cluster::publish(Cluster::manager_topic, TestCluster::phase_done,
			    Cluster::node, phase);
		}

	if ( phase == SETTLED && file_size("stop") >= 0 )
		{
		++beats_since_stop;

		if ( may_stop() )
			terminate();
		}
	}

# run-cluster reads the file, to stop the cluster or to say where it is stuck.
function enter(next_phase: count)
	{
	phase = next_phase;
	close(open(vector("connecting", "running", "draining", "settled")[phase]));

	if ( phase != RUNNING )
		return;

	if ( reading_traces() )
		continue_processing();

	event TestCluster::started();
	}

event TestCluster::hello(node: string)
	{
	add heard[node];
	}

event TestCluster::goodbye(node: string)
	{
	add gone[node];
	}

event TestCluster::phase_done(node: string, done: count)
	{
	if ( done != phase )
		return;

	add nodes_done[node];

	if ( |nodes_done| < |Cluster::nodes| )
		return;

	nodes_done = set();
	enter(phase + 1);
	}

event TestCluster::phase_is(current: count)
	{
	if ( current != phase )
		enter(current);

	# A worker's timers stand still before and after its file.
	if ( role == Cluster::WORKER )
		take_turn();
	}

event TestCluster::beat()
	{
	if ( zeek_is_terminating() )
		return;

	if ( role == Cluster::MANAGER )
		for ( name in peers() )
			Cluster::publish(Cluster::node_topic(name), TestCluster::phase_is, phase);

	take_turn();
	schedule beat_interval { TestCluster::beat() };
	}

hook Muster::log_policy_alarm(rec: any, id: Log::ID, filter: Log::Filter)
	{
	++alarms_logged;
	}

event Pcap::file_done(path: string)
	{
	file_read = T;
	}

event zeek_init()
	{
	if ( reading_traces() )
		suspend_processing();

	if ( role != Cluster::WORKER )
		schedule beat_interval { TestCluster::beat() };
	}

event zeek_done() &priority=-1000
	{
	for ( name in peers() )
		Cluster::publish(Cluster::node_topic(name), TestCluster::goodbye,
		    Cluster::node);
	}
