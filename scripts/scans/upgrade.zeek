##! On the manager: takes over the slow scans of a store in format 1.

@load ./counter

module Muster::Scans;

type StoredProbe: record {
	ts: time;
	src: addr;
	dst: addr;
	p: port;
	outcome: string;
	from: port;
	tries: count;
};

type StoredHistory: record {
	key: addr;
	probes: vector of StoredProbe;
	last: time;
	successes: count;
	told: count;
	reported: time &optional;
};

function tally_from(history: StoredHistory): Muster::Tally
	{
	local tally = Muster::Tally($src=history$key, $first=history$last,
	    $last=history$last, $succeeded=history$successes,
	    $memo=history$told);

	for ( _, probe in history$probes )
		{
		tally$src = probe$src;
		tally$failed += probe$tries;
		tally$failures[probe$dst, probe$p, ""] = Muster::Failure($ts=probe$ts,
		    $last=probe$ts, $from=probe$from, $answered=ends_with(
		    probe$outcome, "ANSWERED"));
		}

	# Only their number was stored.
	while ( |tally$successes| < history$successes )
		tally$successes[[::], 0/unknown, cat(|tally$successes|)] = history$last;

	if ( history?$reported )
		tally$alarm = Muster::Alarm($ts=history$reported, $note=Muster::Mixed_Scan,
		    $src=tally$src, $rule="early");

	return tally;
	}

event zeek_init()
	{
	for ( _, key in Muster::State::keys("Muster/scans/history/") )
		{
		local kept = Muster::State::get(key, StoredHistory);

		if ( kept$valid )
			Muster::restore_tally("scans", tally_from(kept$v as StoredHistory),
			    Muster::slow_scan_timeout);

		Muster::State::erase(key);
		}
	}
