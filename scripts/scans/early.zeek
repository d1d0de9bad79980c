##! On proxies: a sequential test, in which each first contact with a local target
##! weighs as much as it is surprising, and each success weighs against.

@load ./services
@load ./thresholds

module Muster::Scans;

const unused_address_weight = 1.0;
const unused_service_weight = 0.75;

# A client with a wrong address tries several ports there.
const further_port_weight = 0.25;

const success_weight = 1.0;

# Over 3, so that the sources of a distributed scan do not give a notice each.
const early_threshold = 4.0;

# A site that has raised one of these from its default wants no earlier notices.
function a_threshold_is_raised(): bool
	{
	return Muster::scan_threshold > 25
	    || Muster::sweep_threshold > 20
	    || Muster::dark_host_threshold > 3
	    || Muster::dark_scan_threshold > 10
	    || Muster::dark_sweep_threshold > 3;
	}

function tests_early(src: addr): bool
	{
	return Muster::early_scan_detection
	    && services_are_known()
	    && ! a_threshold_is_raised()
	    && src !in own_thresholds;
	}

# Servers and peers try these on the site's clients: ident, and the ports of calls.
function is_callback(p: port): bool
	{
	return p == 113/tcp
	    || ( is_udp_port(p) && port_to_count(p) >= first_client_port );
	}

function by_time(a: Probe, b: Probe): int
	{
	return a$ts < b$ts ? -1 : a$ts > b$ts ? +1 : +0;
	}

# When the probes came to weigh enough, or time_zero if they do not.
function early_crossing(failed: Failures, successes: count): time
	{
	local surprising: vector of Probe = vector();
	local tried: set[addr];
	local weight = -success_weight * successes;

	for ( _, probe in failed )
		if ( is_expected(probe) )
			add tried[probe$dst];
		else
			surprising += probe;

	sort(surprising, by_time);

	for ( _, probe in surprising )
		{
		weight += probe$dst in tried || is_callback(probe$p) ? further_port_weight :
		    probe$dst in services_by_host ? unused_service_weight :
		    unused_address_weight;
		add tried[probe$dst];

		if ( weight >= early_threshold )
			return probe$ts;
		}

	return Muster::Runtime::time_zero;
	}
