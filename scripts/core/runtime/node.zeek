##! Who this process is, and which jobs fall to it. A standalone Zeek has all
##! the jobs. With no manager the first logger has the manager's job, and with no
##! proxy the manager has the proxies'.

@load base/frameworks/cluster
@load base/frameworks/supervisor/api
@load base/utils/site

module Muster::Runtime;

function named(role: Cluster::NodeType): vector of string
	{
	local names: vector of string = vector();

	for ( name, node in Cluster::nodes )
		if ( node$node_type == role )
			names += name;

	return sort(names, strcmp);
	}

const role = Cluster::local_node_type();
const managers = |named(Cluster::MANAGER)| > 0 ? named(Cluster::MANAGER) :
    named(Cluster::LOGGER);

export {
	const clustered = Cluster::is_enabled() && |managers| > 0;
	const this_node = Cluster::is_enabled() ? Cluster::node : "standalone";

	## Changes when the node restarts. unique_id() would repeat with a seed file.
	const this_run = sha256_hash(this_node, gethostname(), getpid(),
	    current_time())[:12];

	const manager = clustered ? managers[0] : this_node;
	const loggers = named(Cluster::LOGGER);
	const has_proxies = clustered && |named(Cluster::PROXY)| > 0;
	const proxies = has_proxies ? named(Cluster::PROXY) : vector(manager);

	## The nodes that share the traffic.
	const workers = clustered ? named(Cluster::WORKER) : vector(this_node);

	## True on the node that keeps the incidents, and in a standalone Zeek.
	const is_manager = this_node == manager;

	## True on a node that reads packets.
	const is_worker = ! clustered || role == Cluster::WORKER;

	## True on a proxy, and on the manager if there is none.
	const is_proxy = has_proxies ? role == Cluster::PROXY : is_manager;

	const is_logger = ! clustered
	    || role == Cluster::LOGGER
	    || ( is_manager && Cluster::manager_is_logger );

	## True in a Zeek that loads a site's scripts but is not its sensor: a supervisor,
	## or one that zeekctl runs for "scripts" or "process". It must change nothing.
	global is_guest: function(): bool;

	## Returns: An id that is unique across nodes and restarts.
	global new_id: function(): string;
}

global ids_made = 0;

function new_id(): string
	{
	return cat(this_run, "-", ++ids_made);
	}

function is_guest(): bool
	{
	return Supervisor::is_supervisor() || getenv("ZEEKCTL_DISABLE_LISTEN") != "";
	}
