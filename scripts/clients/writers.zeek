##! Knows which header each trusted proxy writes. A proxy passes on a header that it
##! does not write, so a client can forge that one. The header that it writes is in
##! every request, and is the one that comes alone.
##!
##! A worker may see none of a proxy's ordinary requests, so the manager passes on what
##! each worker learns.

@load ./main

module Muster::Clients;

const max_proxies = 50000;

global writes_forwarded_for: set[addr] &create_expire=1day;
global writes_forwarded: set[addr] &create_expire=1day;

global writers_sent: event(forwarded_for: set[addr], forwarded: set[addr]);

function add_writers(writers: set[addr], more: set[addr])
	{
	for ( proxy in more )
		if ( |writers| < max_proxies )
			add writers[proxy];
	}

function learn_writer(writers: set[addr], proxy: addr)
	{
	if ( proxy in writers || |writers| >= max_proxies )
		return;

	add writers[proxy];

	if ( Muster::Runtime::clustered )
		Cluster::publish(Cluster::node_topic(Muster::Runtime::manager), writers_sent,
		    set(proxy) & writes_forwarded_for, set(proxy) &
		    writes_forwarded);
	}

event writers_sent(forwarded_for: set[addr], forwarded: set[addr])
    &group="Muster::remote"
	{
	add_writers(writes_forwarded_for, forwarded_for);
	add_writers(writes_forwarded, forwarded);

	if ( Muster::Runtime::is_manager )
		Cluster::publish(Cluster::worker_topic, writers_sent, forwarded_for,
		    forwarded);
	}

# A worker and the manager tell each other what was learnt while they were apart.
event Cluster::node_up(name: string, id: string)
	{
	local is_partner = Muster::Runtime::is_manager ? Cluster::nodes[name]$node_type ==
	    Cluster::WORKER : name == Muster::Runtime::manager;

	if ( is_partner && |writes_forwarded_for| + |writes_forwarded| > 0 )
		Cluster::publish(Cluster::node_topic(name), writers_sent,
		    writes_forwarded_for, writes_forwarded);
	}
