##! The manager sends the active contents to any node whose report shows others.

@load ./contents

module Muster::Files;

global sent_at: table[string] of time &default=Muster::Runtime::time_zero;

event Muster::Files::contents_sent(contents: Contents)
	{
	if ( contents$digest != active$digest || contents$version != active$version )
		activate(contents);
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
