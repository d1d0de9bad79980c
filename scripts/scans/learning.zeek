##! On workers: tells the proxies which local services answer.

@load ./messages

module Muster::Scans;

# Emptied every hour, so that the proxies hear which services are still there.
global told_services: Targets;
global told_since = Muster::Runtime::time_zero;

global untold_services: vector of Service;
global untold_connections = 0;
global untold_since = Muster::Runtime::time_zero;

# The count of connections can wait, unlike a new service.
const sample_interval = 1min;

function learn_service(host: addr, p: port)
	{
	if ( host !in Site::local_nets || ! Muster::detect_scans )
		return;

	if ( ++untold_connections == 1 )
		untold_since = network_time();

	if ( [host, p] in told_services )
		return;

	if ( |told_services| >= Muster::max_learned_services )
		clear_table(told_services);

	add told_services[host, p];
	untold_services += Service($host=host, $p=p, $last=network_time());
	}

function tell_services()
	{
	if ( untold_connections == 0 )
		return;

	local last = |untold_services| > 0 ? untold_services[-1]$last : untold_since;

	hook send_learned(Learned($services=untold_services, $sample=Sample(
	    $connections=untold_connections, $first=untold_since, $last=last)));
	untold_services = vector();
	untold_connections = 0;
	}

hook Muster::Runtime::expire()
	{
	if ( |untold_services| > 0
	    || network_time() - untold_since >= sample_interval )
		tell_services();

	if ( network_time() - told_since >= 1hr )
		{
		clear_table(told_services);
		told_since = network_time();
		}
	}

hook Muster::Runtime::stop_detectors() &priority=10
	{
	tell_services();
	}
