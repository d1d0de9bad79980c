##! On workers: samples the first connections of each period.

@load ./messages

module Muster::Health;

const connections_per_sample = 100;
const sampling_events = "Muster::sampling";

global own_sample: Sample;
global sampling = F;
global sampled: vector of connection;
global sample_ends = Muster::Runtime::time_zero;

global bound_at = Muster::Runtime::time_zero;
global packets_before = 0;
global connections_before = 0;

function own_feed(): string
	{
	if ( ! Muster::Runtime::clustered || ! reading_live_traffic() )
		return "";

	# Each ZC worker names its own queue of the interface.
	return fmt("%s on %s", sub(packet_source()$path, /@[0-9]+$/, ""),
	    Cluster::nodes[Muster::Runtime::this_node]$ip);
	}

global finish_sample: function();

function turn_period(now: time)
	{
	if ( sampling )
		finish_sample();
	own_sample = Sample($node=Muster::Runtime::this_node, $period=period_at(now),
	    $feed=own_feed(),
	    $capturing_since=sampling ? own_sample$capturing_since : now);
	sample_ends = double_to_time(( own_sample$period + 1 ) * |health_period|);
	sampled = vector();
	sampling = T;
	enable_event_group(sampling_events);
	}

# The same for both directions, whichever Zeek took for the client's.
function flow_hash(id: conn_id): count
	{
	return fnv1a32(cat(id$orig_h, id$orig_p)) + fnv1a32(cat(id$resp_h, id$resp_p));
	}

# A handshake that went on, with all its letters from one side. Probes and
# backscatter do not go on.
const one_direction = /\^?([SH][A-Z]*[ADF][A-Z]*|[sh][a-z]*[adf][a-z]*)/;
const both_directions = /.*([ADF].*[hadf]|[hadf].*[ADF]).*/;

function count_directions(c: connection)
	{
	local history = Muster::Runtime::up_to_date(c)$history;

	if ( history == one_direction )
		add own_sample$one_sided[flow_hash(c$id)];
	else if ( history == both_directions )
		++own_sample$two_sided;
	}

function finish_sample()
	{
	local pairs: set[addr, addr];
	local packets = get_net_stats()$pkts_recvd;
	local stats = get_conn_stats();
	local connections = stats$cumulative_tcp_conns + stats$cumulative_udp_conns +
	    stats$cumulative_icmp_conns;

	own_sample$packets = packets - packets_before;
	own_sample$connections = connections - min_count(connections,
	    connections_before);
	packets_before = packets;
	connections_before = connections;

	for ( _, c in sampled )
		{
		if ( c$id$proto == IPPROTO_TCP )
			{
			++own_sample$tcp;
			count_directions(c);

			if ( c?$muster_sender )
				own_sample$tunnel_senders += cat(c$muster_sender);
			}

		if ( c?$tunnel )
			++own_sample$tunnelled;
		else
			add pairs[c$id$orig_h, c$id$resp_h];
		}

	if ( |sampled| > 0 )
		own_sample$first_connection = sampled[0]$start_time;

	own_sample$sampled = |sampled|;
	own_sample$separable = |pairs| + own_sample$tunnelled;

	if ( Muster::Runtime::clustered )
		Cluster::publish(Cluster::node_topic(Muster::Runtime::manager), sample_sent,
		    own_sample);
	else
		hook sample_taken(own_sample);
	}

event new_connection(c: connection) &group="Muster::sampling"
	{
	if ( Muster::check_health && c$start_time >= sample_ends )
		turn_period(c$start_time);

	if ( ! Muster::check_health || |sampled| >= connections_per_sample )
		{
		disable_event_group(sampling_events);
		return;
		}

	# Until it is bound, a capture socket gets every interface's packets, unbalanced.
	if ( c$start_time < bound_at && current_time() - bound_at < health_period )
		{
		++connections_before;
		return;
		}

	# Two taps on one network rightly see the same broadcasts.
	if ( c$id$resp_h in Muster::Runtime::multicast_and_broadcast )
		return;

	sampled += c;

	if ( Muster::Runtime::clustered )
		add own_sample$first_packets[fnv1a64(get_current_packet()$data)];
	}

# Workers start their samples at the same instant, so that they overlap if the traffic does.
event Muster::Health::period_timer()
	{
	if ( Muster::check_health
	    && network_time() >= sample_ends
	    && ! zeek_is_terminating() )
		turn_period(network_time());

	schedule Muster::check_health ? sample_ends - network_time() : health_period {
	    period_timer() };
	}

event zeek_init()
	{
	if ( reading_live_traffic() )
		bound_at = current_time();

	schedule 0sec { period_timer() };
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	local stats = get_net_stats();

	report$packets = stats$pkts_recvd;
	report$dropped = stats$pkts_dropped;
	report$content_gaps = get_gap_stats()$gap_events;
	}

hook Muster::Runtime::stop_detectors() &priority=5
	{
	if ( ! sampling )
		return;

	# Workers do not stop at the same moment, so these loads cannot be compared.
	own_sample$feed = "";
	finish_sample();
	}
