##! On workers: where every failed and successful attempt is counted.

@load ./summaries

module Muster::Scans;

const unanswered_syn = /S[SW]*/;

function record_failure(c: connection, src: addr, dst: addr, p: port)
	{
	if ( ! Muster::detect_scans
	    || ! hook Muster::scan_policy(src, dst, p)
	    || Muster::Files::is_exempt(src, dst, p, "scans", "") )
		return;

	local key = Muster::Runtime::source_key(src);

	if ( key !in scanners )
		{
		local probe = Probe($ts=c$start_time, $src=src, $dst=dst, $p=p,
		    $answered="h" in c$history);

		if ( c$history == unanswered_syn )
			{
			probe$client_port = c$id$orig_p;
			probe$ctx = c$id$ctx;
			}

		if ( remember(key, probe) )
			hook send_probe(key, probe);

		return;
		}

	local summary = scanners[key];

	add summary$hosts[dst];
	add summary$ports[p];

	if ( c$start_time > summary$last )
		summary$last = c$start_time;

	if ( "h" in c$history )
		note_answer(summary, dst, p);

	if ( ++summary$probes == 1 )
		{
		summary$src = src;
		summary$first = c$start_time;
		}
	else if ( summary$probes % probes_per_summary == 0 )
		send_summary(key);
	}

function record_success(src: addr, dst: addr, p: port)
	{
	if ( ! Muster::detect_scans )
		return;

	local key = Muster::Runtime::source_key(src);

	if ( key in scanners && key !in unconfirmed )
		{
		scanners[key]$src = src;
		note_answer(scanners[key], dst, p);
		}
	else
		remember_success(key, dst, p);
	}

# The source's failure on this target, if it has one.
function failure_at(key: addr, dst: addr, p: port): vector of Probe
	{
	if ( key in suspects && [dst, p] in suspects[key]$targets )
		return vector(suspects[key]$targets[dst, p]);

	if ( key in young$first || key in old$first )
		for ( _, probe in probes_of(key) )
			if ( probe$dst == dst && probe$p == p )
				return vector(probe);

	return vector();
	}
