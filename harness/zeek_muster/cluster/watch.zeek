##! Lets the harness watch a local cluster. The manager asks every node for its
##! state, and writes each complete round of answers to state.json.

module MusterHarness;

redef exit_only_after_terminate = T;

type NodeState: record {
	report: Muster::Delivery::Report;
	# True when all of its links are up.
	connected: bool;
	activity: count;
	packets: count;
	dropped: count;
	content_gaps: count;
	cpu_seconds: double;
	memory_bytes: count;
	# When its count of packets last grew, by the wall clock.
	last_packet_at: time;
	# On a logger: the alarm rows that reached it, before any filter.
	rows_received: count;
	# False while a worker's file, or a timer that it set, has more to give.
	finished: bool &default=T;
};

type Round: record {
	number: count &default=0;
	nodes: table[string] of NodeState &default=table();
};

global state_wanted: event(round: count) &is_used;
global state_given: event(round: count, node: string, state: NodeState)
    &is_used;

global completing_state: hook(state: NodeState);

global packets_counted = 0;
global last_packet_at = Muster::Runtime::time_zero;
global rows_received = 0;

hook Muster::Runtime::tick()
	{
	if ( get_net_stats()$pkts_recvd == packets_counted )
		return;

	packets_counted = get_net_stats()$pkts_recvd;
	last_packet_at = current_time();
	}

@if ( Muster::Runtime::is_logger )
hook Log::log_stream_policy(rec: any, id: Log::ID) &priority=1000
	{
	if ( id == Muster::ALARM_LOG )
		++rows_received;
	}
@endif

function own_cpu_seconds(): double
	{
	local usage = get_proc_stats();

	return |usage$user_time + usage$system_time|;
	}

function own_state(): NodeState
	{
	local net = get_net_stats();
	local state = NodeState($report=Muster::Delivery::current_report(),
	    $connected=Muster::Runtime::reaches_logger(), $activity=0,
	    $packets=net$pkts_recvd, $dropped=net$pkts_dropped,
	    $content_gaps=get_gap_stats()$gap_events,
	    $cpu_seconds=own_cpu_seconds(), $memory_bytes=get_proc_stats()$mem,
	    $rows_received=rows_received, $last_packet_at=net$pkts_recvd == packets_counted ? last_packet_at : current_time());

	for ( _, outbox in Muster::Link::outboxes )
		{
		state$activity += outbox$enqueued + outbox$acked;

		if ( outbox$peer_run == "" )
			state$connected = F;
		}

	hook completing_state(state);
	return state;
	}

event MusterHarness::state_wanted(round: count) &group="Muster::remote"
	{
	Cluster::publish(Cluster::manager_topic, state_given, round,
	    Muster::Runtime::this_node, own_state());
	}

@if ( Muster::Runtime::is_manager )
global current_round = Round();
global round_asked = Muster::Runtime::time_zero;

global round_interval = 400msec &redef;

hook Muster::Runtime::tick()
	{
	if ( current_time() - round_asked < round_interval || zeek_is_terminating() )
		return;

	round_asked = current_time();

	if ( |current_round$nodes| == 0 )
		for ( _, topic in vector(Cluster::logger_topic, Cluster::proxy_topic,
		    Cluster::worker_topic) )
			Cluster::publish(topic, state_wanted, current_round$number);
	else
		for ( node in Cluster::nodes )
			if ( node != Muster::Runtime::this_node && node !in current_round$nodes )
				Cluster::publish(Cluster::node_topic(node), state_wanted,
				    current_round$number);
	}

event MusterHarness::state_given(round: count, node: string, state: NodeState)
	{
	if ( round != current_round$number )
		return;

	current_round$nodes[node] = state;

	if ( |current_round$nodes| < |Cluster::nodes| - 1 )
		return;

	current_round$nodes[Muster::Runtime::this_node] = own_state();
	Muster::Runtime::replace_file("state.json", to_json(current_round));
	current_round = Round($number=round + 1);
	}
@endif
