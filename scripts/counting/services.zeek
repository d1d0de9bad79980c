##! The services that have answered. Workers tell every proxy, and the manager keeps a copy.

@load ./updates

module Muster::Counting;

redef record Tallies += {
	# On a worker. Emptied every hour, so that the proxies hear which are still there.
	told: set[addr, port] &default=set();
	told_since: time &default=Muster::Runtime::time_zero;
	untold: Learned &optional;
	# On a proxy.
	services: Muster::Services &default=Muster::Services();
	services_cap: Muster::Runtime::Cap &optional;
	sample_saved: time &default=Muster::Runtime::time_zero;
};

const max_services_per_host = 100;

# Sends it to every proxy.
global telling: hook(learned: Learned);

function Muster::services_of(name: string): Muster::Services
	{
	return decided[name]$services;
	}

function Muster::learn_service(name: string, host: addr, p: port)
	{
	local tallies = counted[name];

	if ( ! tallies?$untold )
		tallies$untold = Learned($name=name, $sample=Sample($first=network_time(),
		    $last=network_time()));

	++tallies$untold$sample$connections;

	if ( [host, p] in tallies$told )
		return;

	if ( |tallies$told| >= tallies$counter$max_services )
		clear_table(tallies$told);

	add tallies$told[host, p];
	tallies$untold$services += Service($host=host, $p=p, $last=network_time());
	tallies$untold$sample$last = network_time();
	}

# The count of connections can wait, unlike a new service.
function tell_services(patience: interval)
	{
	for ( _, tallies in counted )
		{
		if ( ! tallies?$untold
		    || ( |tallies$untold$services| == 0 && network_time() - tallies$untold$sample$first < patience ) )
			next;

		hook telling(tallies$untold);
		delete tallies$untold;

		if ( network_time() - tallies$told_since >= 1hr )
			{
			clear_table(tallies$told);
			tallies$told_since = network_time();
			}
		}
	}

hook Muster::Runtime::expire()
	{
	tell_services(1min);
	}

@if ( Muster::Runtime::is_proxy )
# It is never full: new services are refused instead.
function services_cap(tallies: Tallies): Muster::Runtime::Cap
	{
	local services = tallies$services;
	local worth = function[tallies](entry: any): double
		{
		local service = entry as Service;

		return horizon - tallies$services$answered[service$host, service$p] >
		    tallies$counter$service_timeout ? 0.0 : 1.0;
		};
	local drop_entry = function[services](entry: any)
		{
		local service = entry as Service;

		delete services$answered[service$host, service$p];

		if ( --services$by_host[service$host] == 0 )
			delete services$by_host[service$host];
		};

	return Muster::Runtime::Cap($name="learned_services", $is_full=function(): bool
		{
		return F;
		}, $worth=worth, $drop=drop_entry);
	}

# True if the manager's copy is now out of date.
function add_service(tallies: Tallies, service: Service): bool
	{
	local services = tallies$services;
	local host = service$host;
	local at_host = host in services$by_host ? services$by_host[host] : 0;

	if ( [host, service$p] in services$answered )
		{
		if ( service$last - services$answered[host, service$p] <
		    tallies$counter$service_timeout / 30 )
			return F;
		}
	else if ( at_host >= max_services_per_host )
		return F;
	else if ( |services$answered| >= tallies$counter$max_services )
		{
		Muster::Runtime::evictions["learned_services"] += 1;
		return F;
		}
	else
		{
		if ( ! tallies?$services_cap )
			tallies$services_cap = services_cap(tallies);

		Muster::Runtime::add_entry(tallies$services_cap, service);
		services$by_host[host] = at_host + 1;
		}

	services$answered[host, service$p] = service$last;
	return T;
	}

function add_sample(tallies: Tallies, sample: Sample, is_copy: bool)
	{
	local services = tallies$services;

	if ( services$connections == 0
	    || sample$first - services$last > tallies$counter$service_timeout )
		{
		services$connections = 0;
		services$first = sample$first;
		}

	if ( sample$first < services$first )
		services$first = sample$first;

	services$last = Muster::Runtime::later(services$last, sample$last);
	services$connections = is_copy ? max_count(services$connections,
	    sample$connections) : services$connections + sample$connections;
	}

function save_learned(tallies: Tallies, news: vector of Service)
	{
	local services = tallies$services;

	for_manager$learned_copies += Learned($name=tallies$name, $services=news,
	    $sample=Sample($connections=services$connections,
	    $first=services$first, $last=services$last));
	for_manager$size += 1 + |news|;
	tallies$sample_saved = services$last;
	}

hook reached_proxy(batch: Batch)
	{
	for ( _, learned in batch$learned )
		{
		local tallies = decided[learned$name];
		local news: vector of Service = vector();

		for ( _, service in learned$services )
			if ( add_service(tallies, service) )
				news += service;

		if ( learned?$sample )
			add_sample(tallies, learned$sample, learned$is_copy);

		if ( ! learned$is_copy
		    && ( |news| > 0 || tallies$services$last - tallies$sample_saved >= 5min ) )
			save_learned(tallies, news);
		}
	}
@endif

@if ( ! Muster::Runtime::clustered )
hook telling(learned: Learned)
	{
	hook reached_proxy(Batch($learned=vector(learned)));
	}
@endif

hook Muster::Runtime::stop_detectors() &priority=-1
	{
	tell_services(-1sec);

@if ( Muster::Runtime::is_proxy )
	for ( _, tallies in decided )
		if ( tallies$services$connections > 0 )
			save_learned(tallies, vector());
@endif
	}
