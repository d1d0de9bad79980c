##! On the manager: turns what earlier releases have stored into tallies.

@load ./saving
@load ./sender

module Muster::Counting;

# Format 1 at first had only slow scans.
type Probe1: record {
	ts: time;
	dst: addr;
	p: port;
};

type History1: record {
	key: addr;
	probes: vector of Probe1;
	last: time;
	reported: time &optional;
};

# It then had the tallies of all counters.
type Failure1: record {
	ts: time;
	weight: double;
	answered: bool;
	evidence: string &default="";
};

type Tally1: record {
	name: string;
	src: addr;
	last: time;
	failures: table[addr, port, string] of Failure1;
	successes: table[addr, port, string] of time;
	alarm: Muster::Alarm &optional;
	is_reported: bool;
	keep: interval;
};

type Campaign1: record {
	rule: string;
	src: addr;
	ports: set[port];
	last: time;
};

function new_copy(name: string, src: addr, last: time, keep: interval)
    : Muster::Tally
	{
	return Muster::Tally($name=name, $key=Muster::Runtime::source_key(src),
	    $src=src, $gap=0, $first=last, $visit=last, $last=last, $keep=keep);
	}

function add_old_failure(tally: Muster::Tally, attempt: Muster::Attempt)
	{
	tally$failures[attempt$dst, attempt$p, attempt$item, 0] = attempt$ts;
	tally$attempts[attempt$dst, attempt$p, attempt$item] = attempt;
	tally$first = attempt$ts < tally$first ? attempt$ts : tally$first;
	tally$visit = tally$last - attempt$ts < 15min && attempt$ts < tally$visit ?
	    attempt$ts : tally$visit;
	++tally$n;
	}

# Returns the values under a prefix, which then leave the store.
function take_old(prefix: string, t: any): table[string] of any
	{
	local values = Muster::State::get_all(prefix, t);

	for ( key in values )
		Muster::State::erase(prefix + key);

	return values;
	}

function upgrade_history(history: History1)
	{
	local tally = new_copy("scans", history$key, history$last, 1day);

	for ( _, probe in history$probes )
		add_old_failure(tally, Muster::Attempt($src=history$key, $ts=probe$ts,
		    $dst=probe$dst, $p=probe$p));

	if ( history?$reported )
		tally$alarm = Muster::Alarm($ts=history$reported,
		    $note=counters["scans"]$counter$note, $src=history$key,
		    $rule="early");

	keep_tally(tally, "history");
	}

function upgrade_tally(old: Tally1, proxy: string)
	{
	local tally = new_copy(old$name, old$src, old$last, old$keep);

	for ( [dst, p, item], failure in old$failures )
		if ( failure$weight > 0 )
			add_old_failure(tally, Muster::Attempt($src=old$src, $ts=failure$ts,
			    $dst=dst, $p=p, $item=item, $weight=failure$weight,
			    $answered=failure$answered,
			    $evidence=failure$evidence));

	# These may be URLs with their queries.
	for ( [dst, p, item], ts in old$successes )
		tally$successes[dst, p, item == plain_item ? item : sha256_hash(item)[:32], 0] = ts;

	if ( old?$alarm )
		tally$alarm = old$alarm;

	tally$is_reported = old$is_reported && old?$alarm;
	keep_tally(tally, proxy);
	}

function keep_reported(tally: Muster::Tally, note: Notice::Type)
	{
	tally$alarm = Muster::Alarm($ts=tally$last, $note=note, $src=tally$src);
	tally$is_reported = T;
	keep_tally(tally, "incident");
	}

# A distributed scan that goes on is to join its incident.
function upgrade_campaign(campaign: Campaign1)
	{
	local name = campaign$rule == "prefix" ? "scan-prefixes" : "scan-ports";

	if ( name in counters )
		for ( _, p in |campaign$ports| > 0 ? campaign$ports as vector of port :
		    vector(0/unknown) )
			{
			local tally = new_copy(name, campaign$src, campaign$last,
			    Muster::incident_idle_timeout);

			tally$key = key_of(counters[name]$counter, Muster::Attempt($src=campaign$src,
			    $ts=campaign$last, $p=p));
			keep_reported(tally, counters[name]$counter$note);
			}
	}

hook restoring()
	{
	if ( "scans" in counters )
		for ( _, old in take_old("Muster/scans/history/", History1) )
			upgrade_history(old as History1);

	for ( key, old in take_old("Muster/counts/", Tally1) )
		upgrade_tally(old as Tally1, split_string(key, /\//)[-1]);

	for ( _, old in take_old("Muster/scans/campaign/", Campaign1) )
		upgrade_campaign(old as Campaign1);

	local stored: set[string];

	for ( key in saved_keys )
		add stored[sub(key, /\/[^\/]*$/, "")];

	# An incident whose tally was not stored goes on counting from what it has.
	for ( _, info in Muster::Incidents::open_incidents([::]/0) )
		{
		local name = Muster::Runtime::detector_of[info$note];

		if ( name in counters
		    && cat(tally_prefix, name, "/", Muster::Runtime::source_key(info$src)) !in stored )
			keep_reported(new_copy(name, info$src, info$last,
			    Muster::incident_idle_timeout), info$note);
		}
	}
