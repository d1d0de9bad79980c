##! On workers: where every failed and successful attempt is counted.

@load ./learning
@load ./summaries

module Muster::Scans;

# Grows with each handshake whose reply this worker missed and falls with each
# that it saw. While it is high, silence after a packet means nothing.
global one_sidedness = 0;
const one_sided_from = 5;

# The originator of *id* is the source.
function record_failure(id: conn_id, ts: time, outcome: Outcome)
	{
	local src = id$orig_h;
	local dst = id$resp_h;
	local p = id$resp_p;

	if ( ! Muster::detect_scans
	    || ! hook Muster::scan_policy(src, dst, p)
	    || Muster::Files::is_exempt(src, dst, p, "scans", "") )
		return;

	local key = Muster::Runtime::source_key(src);

	if ( key !in tallies )
		{
		pass_on(key, id, ts, outcome);
		return;
		}

	local tally = tallies[key];
	local summary = tally$summary;

	if ( outcome != FAILED )
		{
		if ( tally?$deferred )
			pass_on(key, id, ts, outcome);

		if ( outcome == ANSWERED )
			note_answer(summary, dst, p);
		else if ( ! tally$counts_doubtful )
			return;
		}
	else if ( tally?$deferred )
		{
		if ( |tally$deferred| == 0 )
			deferred_since[key] = network_time();

		tally$deferred += id;
		}

	add summary$hosts[dst];
	add summary$ports[p];

	if ( ts > summary$last )
		summary$last = ts;
	else if ( ts < summary$first )
		summary$first = ts;

	if ( ++summary$probes == 1 )
		{
		summary$src = src;
		summary$first = ts;
		}
	else if ( summary$probes % probes_per_summary == 0 )
		{
		pass_on_deferred(key);
		send_summary(key);
		}
	}

# False if the source was already known to have reached this target.
function record_success(id: conn_id): bool
	{
	local key = Muster::Runtime::source_key(id$orig_h);

	if ( key !in tallies || tallies[key]?$deferred )
		return Muster::detect_scans && remember_success(key, id$resp_h, id$resp_p);

	tallies[key]$summary$src = id$orig_h;
	note_answer(tallies[key]$summary, id$resp_h, id$resp_p);
	return T;
	}

# True if the source has tried to open a connection to this target, and failed.
function has_failed(id: conn_id): bool
	{
	local key = Muster::Runtime::source_key(id$orig_h);

	pass_on_deferred(key);

	local found = failure_at(key, id$resp_h, id$resp_p);

	return |found| > 0 && found[0]$outcome != STRAY;
	}

function reversed(id: conn_id): conn_id
	{
	return conn_id($orig_h=id$resp_h, $orig_p=id$resp_p, $resp_h=id$orig_h,
	    $resp_p=id$orig_p, $proto=id$proto, $ctx=id$ctx);
	}

# For a packet that opens no connection. Late answers to a client's port are so common
# that they are only counted, and speak for their source's other stray packets.
function record_stray(id: conn_id, ts: time)
	{
	local key = Muster::Runtime::source_key(id$orig_h);

	if ( port_to_count(id$orig_p) < first_client_port
	    && port_to_count(id$resp_p) >= first_client_port )
		{
		if ( key in suspects )
			++suspects[key]$stray_answers;
		}
	else if ( ! has_reached(id$orig_h, id$resp_h, id$resp_p)
	    && ! has_reached(id$resp_h, id$orig_h, id$orig_p) )
		record_failure(id, ts, STRAY);
	}
