##! The counter, and the text of its alarms.

@load ./decide

module Muster::Scans;

function describe_scan(src: addr, hosts: count, local_hosts: count,
    ports: count, duration: interval): string
	{
	return fmt("%s scanned %s (%d local) on %s in %.0f s", src,
	    Muster::Runtime::plural(hosts, "host"), local_hosts,
	    Muster::Runtime::plural(ports, "port"), duration);
	}

function scan_shape(hosts: count, ports: count): Notice::Type
	{
	const few = 5;

	if ( hosts > few && ports > few )
		return Muster::Mixed_Scan;

	return ports <= hosts ? Muster::Address_Scan : Muster::Port_Scan;
	}

function describe(alarm: Muster::Alarm, tally: Muster::Tally)
	{
	local src = alarm$src;
	local is_local = src in Site::local_nets;
	local local_hosts = 0;

	for ( host in tally$hosts )
		if ( host in Site::local_nets )
			++local_hosts;

	if ( |tally$hosts| == 1 )
		alarm$dst = ( tally$hosts as vector of addr )[0];

	if ( |tally$ports| == 1 )
		alarm$p = ( tally$ports as vector of port )[0];

	alarm$note = scan_shape(|tally$hosts|, |tally$ports|);
	alarm$evidence = "unconfirmed";
	alarm$sub = is_local ? "local" : "remote";
	# Network service discovery from within, or scanning of IP blocks.
	alarm$technique = is_local ? "T1046" : "T1595.001";
	alarm$msg = describe_scan(alarm$src, |tally$hosts|, local_hosts, |tally$ports|,
	    tally$last - tally$first);
	}

function threshold_of(src: addr): double
	{
	return pair_limit(src);
	}

# The window is only a last bound: a decision forgets what came before a long pause.
function register()
	{
	Muster::register_counter("scans", Muster::Counter($note=Muster::Mixed_Scan,
	    $threshold=min_count(Muster::scan_threshold,
	    Muster::local_scan_threshold), $threshold_of=threshold_of,
	    $window=max_interval(30days, Muster::slow_scan_timeout),
	    $idle=Muster::scan_idle_timeout + 1min, $decide=decide,
	    $describe=describe, $max_failures=max_targets,
	    $max_successes=max_targets * Muster::successes_per_failure,
	    $max_services=Muster::max_learned_services,
	    $service_timeout=Muster::learned_service_timeout));
	services = Muster::services_of("scans");
	}

event zeek_init() &priority=5
	{
	Muster::Runtime::follow_options(vector("Muster::scan_threshold",
	    "Muster::local_scan_threshold", "Muster::slow_scan_timeout",
	    "Muster::scan_idle_timeout", "Muster::successes_per_failure",
	    "Muster::max_learned_services", "Muster::learned_service_timeout"),
	    register);
	}
