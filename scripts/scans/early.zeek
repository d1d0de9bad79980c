##! On proxies: a sequential test, in which each first contact with a local target
##! weighs as much as it is surprising, and each success weighs against.

@load ./thresholds

module Muster::Scans;

const unused_address_weight = 1.0;
const unused_service_weight = 0.75;

# A client with a wrong address tries several ports there.
const further_port_weight = 0.25;

const success_weight = 1.0;

# Over 3, so that the sources of a distributed scan do not give a notice each.
const early_threshold = 4.0;

function tests_early(src: addr): bool
	{
	return Muster::early_scan_detection
	    && services_are_known()
	    && src !in own_thresholds;
	}

# Servers and peers try these on the site's clients: ident, and the ports of calls.
function is_callback(p: port): bool
	{
	return p == 113/tcp
	    || ( is_udp_port(p) && port_to_count(p) >= first_client_port );
	}

function cross_early(tally: Muster::Tally, probes: Probes): Finding
	{
	local tried: set[addr];
	local weight = -success_weight * |tally$successes|;
	local ts = Muster::Runtime::time_zero;

	if ( weight + |probes| < early_threshold || ! tests_early(tally$src) )
		return nothing;

	for ( _, probe in probes )
		{
		if ( ! is_expected(probe) )
			weight += probe$dst in tried || is_callback(probe$p) ? further_port_weight :
			    probe$dst in services$by_host ?
			    unused_service_weight : unused_address_weight;

		add tried[probe$dst];
		ts = Muster::Runtime::later(ts, probe$failure$ts);

		if ( weight >= early_threshold )
			return Finding($rule="early", $ts=ts, $probes=probes);
		}

	return nothing;
	}
