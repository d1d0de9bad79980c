##! Who this process is, and which jobs fall to it. A standalone Zeek has all
##! the jobs.

@load base/frameworks/cluster

module Muster;

const clustered = Cluster::is_enabled();
const role = Cluster::local_node_type();

const is_worker = ! clustered || role == Cluster::WORKER;
const is_proxy = ! clustered || role == Cluster::PROXY;
const is_manager = ! clustered || role == Cluster::MANAGER;
const is_logger = ! clustered
    || role == Cluster::LOGGER
    || ( is_manager && Cluster::manager_is_logger );

const this_node = clustered ? Cluster::node : "standalone";

# Not unique_id(), which repeats between processes that share a seed file.
const this_run = md5_hash(this_node, gethostname(), getpid(), current_time())[:12];

function nodes_in_role(wanted: Cluster::NodeType): vector of string &is_used
	{
	local names: vector of string = vector();

	for ( name, node in Cluster::nodes )
		if ( node$node_type == wanted )
			names += name;

	return sort(names, strcmp);
	}

const manager_node = clustered ? nodes_in_role(Cluster::MANAGER)[0] : this_node;

# The address that stands for a source in tables: one IPv6 host has a whole /64.
function source_key(src: addr): addr &is_used
	{
	return |src| == 32 ? src : remask_addr(src, [::], 64);
	}

# Zeek updates a connection's record only for an event or a look-up.
function up_to_date(c: connection): connection &is_used
	{
	return connection_exists(c$id) ? lookup_connection(c$id) : c;
	}

# Broker discards logs that are written before a logger is connected.
function reaches_logger(): bool &is_used
	{
	return is_logger
	    || Cluster::backend != Cluster::CLUSTER_BACKEND_BROKER
	    || Cluster::manager_is_logger
	    || Cluster::logger_pool$alive_count > 0;
	}

const groups_and_broadcast: set[subnet] = {
	224.0.0.0/4,
	255.255.255.255/32,
	[ff00::]/8
};
