##! On workers: where every failed and successful attempt is counted.

@load ./counter
@load ./network

module Muster::Scans;

# The originator of *id* is the source.
function count_marked(id: conn_id, failure: Muster::Failure)
	{
	if ( hook Muster::scan_policy(id$orig_h, id$resp_h, id$resp_p) )
		Muster::count_marked_probe("scans", id, failure);
	}

function count_failed(id: conn_id, ts: time)
	{
	count_marked(id, Muster::Failure($ts=ts));
	}

function count_doubtful(id: conn_id, ts: time, marks: count)
	{
	count_marked(id, Muster::Failure($ts=ts, $weight=0.0, $marks=marks));
	}

function count_success(id: conn_id)
	{
	Muster::count_reached("scans", id$orig_h, id$resp_h, id$resp_p);
	}

# A port that only scanners have found is no service, so their aborted connections teach nothing.
function count_answered(id: conn_id)
	{
	if ( id$resp_h in Site::local_nets )
		Muster::learn_service("scans", id$resp_h, id$resp_p);

	Muster::count_reached("scans", id$orig_h, id$resp_h, id$resp_p);
	}

# True if the source has tried to open a connection to this target, and failed.
function has_failed(src: addr, dst: addr, p: port): bool
	{
	local failures = Muster::own_tally("scans", src)$failures;

	return [dst, p, ""] in failures
	    && ( failures[dst, p, ""]$weight > 0 || failures[dst, p, ""]$marks & ( stray | answer ) == 0 );
	}

function reversed(id: conn_id): conn_id
	{
	return conn_id($orig_h=id$resp_h, $orig_p=id$resp_p, $resp_h=id$orig_h,
	    $resp_p=id$orig_p, $proto=id$proto, $ctx=id$ctx);
	}

# From a service's port to a client's. NATs use every port from 1024.
function goes_to_client(id: conn_id): bool
	{
	local from = port_to_count(id$orig_p);
	local to = port_to_count(id$resp_p);

	return from < 1024 ? to >= 1024 : from < first_client_port && to >= 10000 && to >
	    from;
	}

# One of the two has reached the other at its port in this packet.
function has_had_contact(id: conn_id): bool
	{
	return has_reached(id$orig_h, id$resp_h, id$resp_p)
	    || has_reached(id$resp_h, id$orig_h, id$orig_p);
	}

event zeek_init() &priority=100
	{
	Muster::Runtime::follow_options(vector("Muster::detect_scans"), function()
		{
		Muster::Runtime::switch_events("Muster::scans", Muster::detect_scans);
		});
	}
