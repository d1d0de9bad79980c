##! Holds a worker until its peers are up and cluster.py releases it, and then times its reading.

module WorkerMeter;

@if ( Cluster::local_node_type() == Cluster::WORKER )
redef exit_only_after_terminate = T;

global peers: set[string];
global at_start = 0sec;

function cpu_time(): interval
	{
	local used = get_proc_stats();

	return used$user_time + used$system_time;
	}

function tell(name: string, value: double)
	{
	local f = open(name);

	print f, value;
	close(f);
	}

event zeek_init()
	{
	suspend_processing();
	}

# Timers do not run while the packets wait, so a command does the waiting.
event Cluster::node_up(name: string, id: string)
	{
	if ( name in peers )
		return;

	add peers[name];

	if ( |peers| < |Cluster::nodes| - 1 )
		return;

	tell("connected", 1);
	piped_exec(
	    "for _ in $(seq 3000); do [ -e released ] && break; sleep 0.1; done",
	    "");
	at_start = cpu_time();
	continue_processing();
	}

event Pcap::file_done(path: string)
	{
	tell("seconds", |cpu_time() - at_start|);
	}
@endif
