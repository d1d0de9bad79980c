##! On workers: when silence is not the source's doing. The tap may show only one
##! direction, or the site's uplink may be down. Any answer rules that out.

@load ./counter

module Muster::Scans;

# Hosts that speak for a fault, since the last answer that speaks against it.
type Suspicion: record {
	last_answer: time &default=Muster::Runtime::time_zero;
	since: time &default=Muster::Runtime::time_zero;
	witnesses: set[addr] &default=set();
};

global one_sided = Suspicion();
global outage = Suspicion();

# No remote host has answered for longer than Zeek waits for one.
global uplink_is_silent = F;

const min_one_sided_hosts = 5;
const min_outage_witnesses = 3;

# The successes by which a source's failure at a new target speaks for an outage.
# Each worker sees only its share of them.
const regular_client = max_count(2, 20 / max_count(1, |Muster::Runtime::workers|));

function has_reached(src: addr, dst: addr, p: port): bool
	{
	return [dst, p, ""] in Muster::own_tally("scans", src)$successes;
	}

function add_witness(suspicion: Suspicion, host: addr, enough: count)
	{
	if ( suspicion$since <= suspicion$last_answer )
		suspicion$witnesses = set();

	suspicion$since = network_time();

	if ( |suspicion$witnesses| < enough )
		add suspicion$witnesses[host];
	}

function is_borne_out(suspicion: Suspicion, enough: count): bool
	{
	return |suspicion$witnesses| >= enough
	    && suspicion$since > suspicion$last_answer;
	}

# For a connection of which both sides were seen.
function note_answer(id: conn_id)
	{
	one_sided$last_answer = network_time();

	if ( id$resp_h !in Site::local_nets )
		outage$last_answer = one_sided$last_answer;
	}

function is_one_sided(): bool
	{
	return is_borne_out(one_sided, min_one_sided_hosts)
	    && network_time() - one_sided$last_answer > 1min;
	}

# For an attempt that met silence.
function is_in_outage(id: conn_id): bool
	{
	if ( id$orig_h !in Site::local_nets || id$resp_h in Site::local_nets )
		return F;

	if ( has_reached(id$orig_h, id$resp_h, id$resp_p) )
		add_witness(outage, id$resp_h, min_outage_witnesses);
	else if ( |Muster::own_tally("scans", id$orig_h)$successes| >= regular_client )
		add_witness(outage, id$orig_h, min_outage_witnesses);

	return is_borne_out(outage, min_outage_witnesses);
	}

hook Muster::Runtime::expire()
	{
	uplink_is_silent = outage$last_answer > Muster::Runtime::time_zero &&
	    network_time() - outage$last_answer > tcp_attempt_delay;
	}
