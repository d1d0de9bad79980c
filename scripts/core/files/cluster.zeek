##! The manager sends the active contents to any node whose report shows others. That
##! node then asks for the exemptions, a few at a time.

@load ./exemptions

module Muster::Files;

global sent_at: table[string] of time &default=Muster::Runtime::time_zero;

# What is on its way to this node.
global arriving = Contents();

const lines_at_once = 250;

global lines_wanted: event(node: string, digest: string, first: count);

function ask_or_activate()
	{
	if ( |coming$lines| == arriving$exemptions )
		activate(arriving);
	else
		Cluster::publish(Cluster::node_topic(Muster::Runtime::manager), lines_wanted,
		    Muster::Runtime::this_node, arriving$digest, |coming$lines|);
	}

# If a message was lost, this comes again, and the node goes on where it was.
event Muster::Files::contents_sent(contents: Contents) &group="Muster::remote"
	{
	if ( contents$digest == active$digest && contents$version == active$version )
		return;

	if ( contents$digest != arriving$digest || same_object(arriving, active) )
		start_index();

	arriving = contents;
	ask_or_activate();
	}

event Muster::Files::lines_sent(digest: string, first: count, lines: vector of
    Exemption) &group="Muster::remote"
	{
	if ( digest != arriving$digest
	    || first != |coming$lines|
	    || same_object(arriving, active) )
		return;

	for ( _, line in lines )
		add_line(line);

	ask_or_activate();
	}

event lines_wanted(node: string, digest: string, first: count)
    &group="Muster::remote"
	{
	if ( digest != active$digest )
		return;

	sent_at[node] = current_time();
	Cluster::publish(Cluster::node_topic(node), lines_sent, digest, first,
	    index$lines[first : first + lines_at_once]);
	}

event Muster::Delivery::report_sent(report: Muster::Delivery::Report)
    &group="Muster::remote"
	{
	local node = report$ledger$node;

	if ( report$lists_digest == active$digest
	    && report$lists_version == active$version )
		delete sent_at[node];
	else if ( active$version > 0 && current_time() - sent_at[node] > 5sec )
		{
		sent_at[node] = current_time();
		Cluster::publish(Cluster::node_topic(node), contents_sent, active);
		}
	}

@if ( Muster::Runtime::is_manager )
event Cluster::node_up(name: string, id: string) &group="Muster::remote"
	{
	delete sent_at[name];

	if ( active$version > 0 )
		Cluster::publish(Cluster::node_topic(name), contents_sent, active);
	}
@endif
