##! The local services that have answered. Workers tell every proxy, and the manager keeps a copy.

@load ./state

module Muster::Counting;

export {
	## On a worker: counts the connections that local services have answered.
	global connections = 0;

	## On a worker: the services that it has told the proxies of. It tells of each again after
	## an hour, so that they hear which are still there.
	global told: set[addr, port] &create_expire=1hr;

	## Says that a local service which is not in *told* has answered.
	global learn_service: function(id: conn_id);

	## Returns: On a proxy, whether enough traffic has been seen, over at least this
	##          long, to say that the other services never answer.
	global services_are_known: function(period: interval): bool;

	## On a proxy: how many services each host has.
	global service_hosts: table[addr] of count &default=0;

	## No more than these are learned of one host.
	const max_services_per_host = 100;
}

function forget_service(all: table[addr, port] of time, host: addr, p: port)
    : interval
	{
	if ( --service_hosts[host] == 0 )
		delete service_hosts[host];

	return 0sec;
	}

export {
	## On a proxy: when the manager was last told of each.
	global services: table[addr, port] of time
	    &write_expire=Muster::learned_service_timeout
	    &expire_func=forget_service;
}

global untold_services = Batch($sample=Sample());

# On a proxy.
global sample = Sample();

const min_sample_connections = 100;

# While most connections still show a new service, there are more to come.
const min_connections_per_service = 2;

function learn_service(id: conn_id)
	{
	if ( |told| <= Muster::max_learned_services )
		{
		add told[id$resp_h, id$resp_p];
		untold_services$services += Service($host=id$resp_h, $p=id$resp_p,
		    $last=network_time());
		}
	}

function services_are_known(period: interval): bool
	{
	return sample$last - sample$first >= period
	    && sample$connections >= max_count(min_sample_connections, min_connections_per_service * |services|)
	    && |services| < Muster::max_learned_services;
	}

# The count of connections can wait, unlike a new service.
global sample_sent = Muster::Runtime::time_zero;

function tell_services()
	{
	untold_services$sample = Sample($connections=connections,
	    $first=network_time(), $last=network_time());
	hook to_proxies(untold_services);
	untold_services = Batch();
	connections = 0;
	sample_sent = network_time();
	}

hook Muster::Runtime::expire() &priority=10
	{
	if ( connections > 0
	    && ( |untold_services$services| > 0 || network_time() - sample_sent >= 1min ) )
		tell_services();
	}

hook Muster::Runtime::stop_detectors() &priority=-1
	{
	if ( connections > 0 )
		tell_services();
	}

@if ( Muster::Runtime::is_proxy )
global sample_saved = Muster::Runtime::time_zero;

# True if the manager's copy is now out of date.
function add_service(service: Service): bool
	{
	local is_new = [service$host, service$p] !in services;

	if ( is_new ? service_hosts[service$host] >= max_services_per_host || |services| >=
	    Muster::max_learned_services : service$last - services[service$host,
	    service$p] < Muster::learned_service_timeout / 30 )
		return F;

	service_hosts[service$host] += is_new ? 1 : 0;
	services[service$host, service$p] = service$last;
	return T;
	}

hook reached_proxy(batch: Batch)
	{
	if ( batch$name != "" )
		return;

	local news = Batch($sample=sample);

	for ( _, service in batch$services )
		if ( add_service(service) )
			news$services += service;

	if ( ! batch?$sample )
		return;

	if ( sample$connections == 0 || batch$sample$first < sample$first )
		sample$first = batch$sample$first;

	sample$last = Muster::Runtime::later(sample$last, batch$sample$last);
	sample$connections = batch$is_resent ? max_count(sample$connections,
	    batch$sample$connections) : sample$connections +
	    batch$sample$connections;

	if ( ! batch$is_resent
	    && ( |news$services| > 0 || sample$last - sample_saved >= 5min || zeek_is_terminating() ) )
		{
		sample_saved = sample$last;
		hook to_manager(news);
		}
	}
@endif
