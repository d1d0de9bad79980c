##! On proxies: the local services that have answered, and whether enough traffic has
##! been seen to say that the others never do.

@load ./updates

module Muster::Scans;

# When each last answered, to within a day.
global services: table[addr, port] of time;
global services_by_host: table[addr] of count &default=0;
global services_expired = Muster::Runtime::time_zero;

# A host with this many, such as an FTP server, is taken to answer on any port.
const max_services_per_host = 100;

global sample = Sample($first=Muster::Runtime::time_zero,
    $last=Muster::Runtime::time_zero);
global sample_saved = Muster::Runtime::time_zero;

const min_sample_connections = 100;

# While most connections still show a new service, there are more to come.
const min_connections_per_service = 2;

function services_are_known(): bool
	{
	return sample$last - sample$first >= Muster::scan_learning_period
	    && sample$connections >= max_count(min_sample_connections, min_connections_per_service * |services|)
	    && |services| < Muster::max_learned_services;
	}

# The same port over the other of TCP and UDP, as QUIC and DNS use it.
function twin_of(p: port): port
	{
	return is_tcp_port(p) ? count_to_port(port_to_count(p), udp) : is_udp_port(p) ?
	    count_to_port(port_to_count(p), tcp) : p;
	}

# True if an honest client had reason to expect an answer.
function is_expected(probe: Probe): bool
	{
	return probe$outcome == ANSWERED
	    || ( probe$dst in services_by_host && ( [probe$dst, probe$p] in services || [probe$dst, twin_of(probe$p)] in services || is_icmp_port(probe$p) || services_by_host[probe$dst] >= max_services_per_host ) );
	}

# True if the manager's copy is now out of date.
function add_service(service: Service): bool
	{
	if ( [service$host, service$p] in services )
		{
		if ( service$last - services[service$host, service$p] <
		    Muster::learned_service_timeout / 30 )
			return F;
		}
	else if ( services_by_host[service$host] >= max_services_per_host )
		return F;
	else if ( |services| >= Muster::max_learned_services )
		{
		Muster::Runtime::evictions["learned_services"] += 1;
		return F;
		}
	else
		services_by_host[service$host] += 1;

	services[service$host, service$p] = service$last;
	return T;
	}

function save_sample()
	{
	next_update()$learned$sample = copy(sample);
	sample_saved = sample$last;
	}

function widen_sample(more: Sample)
	{
	if ( more$first - sample$last > Muster::learned_service_timeout
	    || sample$connections == 0 )
		sample = Sample($first=more$first, $last=more$last);

	if ( more$first < sample$first )
		sample$first = more$first;

	sample$last = Muster::Runtime::later(sample$last, more$last);
	}

function take_learned(learned: Learned)
	{
	for ( _, service in learned$services )
		if ( add_service(service) )
			next_update()$learned$services += service;

	widen_sample(learned$sample);
	sample$connections += learned$sample$connections;

	if ( sample$last - sample_saved >= 5min )
		save_sample();
	}

hook update_restored(update: Update)
	{
	for ( _, service in update$learned$services )
		add_service(service);

	if ( ! update$learned?$sample )
		return;

	widen_sample(update$learned$sample);
	sample$connections = max_count(sample$connections,
	    update$learned$sample$connections);
	}

hook Muster::Runtime::expire()
	{
	local now = Muster::Runtime::now();

	if ( now - services_expired < 1hr )
		return;

	local gone: Targets = set();

	services_expired = now;

	for ( [host, p], last in services )
		if ( now - last > Muster::learned_service_timeout )
			add gone[host, p];

	for ( [host, p] in gone )
		{
		delete services[host, p];

		if ( --services_by_host[host] == 0 )
			delete services_by_host[host];
		}
	}

hook Muster::Runtime::stop_detectors()
	{
	if ( sample$connections > 0 )
		save_sample();
	}
