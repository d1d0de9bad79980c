##! On the manager: all reading of what earlier releases have stored, which is format 1.
##! It reopens the modules whose records it fills in.

@load ./core/counting
@load ./core/incidents
@load ./core/state

module Muster::State;

# A turn was one time, a list of times, or the items since a time.
type Times: vector of time;

type ItemsSince: record {
	since: time;
	rules: set[string] &default=set();
	proxies: set[string] &default=set();
};

hook migrating_turns(key: string, turns: Turns)
	{
	local items = get_or(key, ItemsSince, ItemsSince(
	    $since=Muster::Runtime::time_zero)) as ItemsSince;

	for ( _, at in get(key, time)$valid ? Times(get(key, time)$v as time) : get_or(key,
	    Times, Times()) as Times )
		turns += Turn($at=at);

	for ( item in items$rules | items$proxies )
		turns += Turn($at=items$since, $item=item);
	}

module Muster::Incidents;

# Incidents were a part of each commit, with most of a row's fields under the same names.
type Incident1: record {
	id: string;
	detector: string;
	note: string;
	src: addr;
	first: time;
	last: time;
	written: time;
	noticed: time &optional;
	local_hosts: Distinct &default=Distinct();
	remote_hosts: Distinct &default=Distinct();
	ports: Distinct &default=Distinct();
	changed: bool &default=F;
	is_doubted: bool &default=F;
	alarms: count &optional;
	probes: count &optional;
	answered: set[string] &optional;
	severity: string &optional;
	campaign: string &optional;
	rules: vector of string &optional;
	served: count &default=0;
	found: vector of string &optional;
	priority: string &optional;
	why: string &optional;
};

redef record Muster::State::Commit += {
	incidents: vector of Incident1 &optional;
	closed_incidents: vector of string &optional;
};

# Format 1 counted local and remote hosts apart, and brought *at_least* up to date only now and then.
function values_of(part: Distinct): set[addr]
	{
	return part?$values ? part$values : part?$only ? set(part$only) : addr_set();
	}

function joined(inside: Distinct, outside: Distinct): Distinct
	{
	local here = max_count(inside$at_least, |values_of(inside)|);

	return Distinct($values=values_of(inside) | values_of(outside), $inside=here,
	    $at_least=here + max_count(outside$at_least, |values_of(outside)|));
	}

# Empty if its script is no longer loaded.
function migrated(old: Incident1): string
	{
	local is_serious = old?$noticed
	    && ! old$is_doubted
	    && ! ( old?$severity && old$severity == "low" );

	# b034032 had no priorities.
	if ( ! old?$why
	    && ( old$served > 0 || ( is_serious && side_of(old$src) == "local" ) ) )
		{
		old$priority = "urgent";
		old$why = old$served > 0 ? "it was served what it asked for" :
		    "its source is local";
		}

	# The fields that mean something else in a row get another name.
	local row = from_json("{\"ts\":0.0,\"state\":\"update\",\"side\":\"\"," + gsub(
	    to_json(old)[1:], /\"(local_hosts|ports)\":/, "\"_\":"),
	    Muster::IncidentInfo);

	if ( ! row$valid )
		return "";

	local saved = SavedIncident($info=row$v as Muster::IncidentInfo,
	    $detector=old$detector, $written=old$written, $hosts=joined(
	    old$local_hosts, old$remote_hosts), $ports=joined(Distinct(),
	    old$ports), $changed=old$changed, $is_serious=is_serious);

	if ( old?$noticed )
		saved$noticed = old$noticed;

	return to_json(saved);
	}

hook Muster::State::migrating(changes: Muster::State::Commit)
	{
	if ( ! changes?$incidents )
		return;

	for ( _, old in changes$incidents )
		changes$entries += Muster::State::Entry($key=incident_keys + old$id,
		    $json=migrated(old), $until=current_time() + 365days);

	for ( _, id in changes$closed_incidents )
		changes$entries += Muster::State::Entry($key=incident_keys + id);
	}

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
		tally$successes[dst, p, plain_item(item), 0] = ts;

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
