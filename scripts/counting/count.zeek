##! Adds attempts to this node's tallies.

@load ./reported
@load ./updates

module Muster::Counting;

redef record Muster::Tally += {
	# What count_probe returns during a pause.
	repeat_result: Muster::Counted &default=Muster::COUNTED;
};

redef record Tallies += {
	# For up to a second, by address: paused sources that no exemption names.
	paused: table[addr] of Muster::Tally &default=table();
	# The same for sources whose table of successes is full.
	proven: table[addr] of Muster::Tally &default=table();
	filter: Muster::Files::Prefilter &optional;
};

# A pause lasts until a source's attempts have grown this many times.
const pause_growth = 8;

global no_tally = Muster::Tally($src=no_host, $first=Muster::Runtime::time_zero,
    $last=Muster::Runtime::time_zero);

# Far past its threshold, more items would tell nothing new. The source's attempts are
# then only counted for a while, in case its first ones turn out to be excused.
function is_paused(tally: Muster::Tally): bool
	{
	if ( tally$failed < tally$resume_at )
		return T;

	local counter = owners[tally$owner]$counter;

	if ( ! tally$is_reported
	    && |tally$failures| < counter$max_failures
	    && ( tally$succeeded > 0 || tally$weight < 2 * counter$threshold || ( counter?$threshold_of && tally$weight < 2 * counter$threshold_of(tally$src) ) ) )
		return F;

	tally$weight = 0.0;
	tally$resume_at = pause_growth * tally$failed;
	return T;
	}

function keep_failure(tally: Muster::Tally, dst: addr, p: port, item: string,
    failure: Muster::Failure): Muster::Counted
	{
	local is_new = [dst, p, item] !in tally$failures;

	failure$last = failure$ts;

	if ( ! is_new )
		merge_failure(tally$failures[dst, p, item], failure);
	else if ( |tally$failures| < owners[tally$owner]$counter$max_failures )
		{
		tally$failures[dst, p, item] = failure;
		tally$weight += failure$weight;
		}
	else
		return Muster::COUNTED;

	if ( tally?$news )
		tally$news$failures[dst, p, item] = tally$failures[dst, p, item];

	return is_new ? Muster::COUNTED_AS_NEW : Muster::COUNTED;
	}

function add_failure(tallies: Tallies, src: addr, dst: addr, p: port,
    item: string, failure: Muster::Failure): Muster::Counted
	{
	local key = |src| == 32 ? src : Muster::Runtime::source_key(src);
	local is_known = key in tallies$by_key;

	if ( ! is_known && ! admits(tallies, key, failure$ts, 1) )
		return Muster::NOT_COUNTED;

	local tally = is_known ? tallies$by_key[key] : new_tally(tallies, key,
	    failure$ts);
	local result = Muster::COUNTED;

	note_failing(tally, src, failure$ts);

	if ( ! tally$has_changed )
		hook changed(tally, T);

	if ( failure$weight == 0 || failure$answered || ! is_paused(tally) )
		result = keep_failure(tally, dst, p, item, failure);
	else if ( item == "" )
		{
		add tally$hosts[dst];
		add tally$ports[p];

		if ( src !in tallies$filter$sources )
			tallies$paused[src] = tally;
		}
	else if ( failure?$dst )
		add tally$hosts[failure$dst];

	if ( failure$weight == 0 )
		++tally$unsure;
	else
		++tally$failed;

	shelve(tally);

	if ( |announced| == 0 )
		return result;

	tally$repeat_result = is_announced(tallies$name, key) ?
	    Muster::COUNTED_AS_REPORTED : Muster::COUNTED;
	return tally$repeat_result == Muster::COUNTED ? result : tally$repeat_result;
	}

function add_success(tallies: Tallies, src: addr, dst: addr, p: port,
    item: string)
	{
	local key = |src| == 32 ? src : Muster::Runtime::source_key(src);
	local tally = key in tallies$by_key ? tallies$by_key[key] : new_tally(tallies,
	    key, network_time());
	local known = |tally$successes|;

	++tally$succeeded;
	tally$active = network_time();

	if ( ! tally?$news && ! tallies$are_decided )
		hook changed(tally, F);

	if ( known >= tallies$counter$max_successes )
		{
		tallies$proven[src] = tally;
		return;
		}

	tally$successes[dst, p, item] = tally$active;

	if ( |tally$successes| == known )
		return;

	if ( tally?$news )
		tally$news$successes[dst, p, item] = tally$active;
	else if ( tally$failed + tally$unsure > 0 )
		hook changed(tally, F);

	# Its shelf need not hear of each.
	if ( known % 8 == 0 )
		shelve(tally);
	}

# Short, and the same after it has been stored as JSON. A URL's query may hold a secret.
function item_name(item: string): string
	{
	return item == "" ? Muster::Runtime::new_id() : |item| <= 200 && item ==
	    /[ !#->@-\[\]-~]*/ ? item : sha256_hash(item)[:32];
	}

# With no target, a source can be counted while the exemptions are still on their way,
# since they will apply to its alarm.
function is_exempt(name: string, src: addr, dst: addr, p: port): bool
	{
	return ( dst != no_host || ! Muster::Delivery::is_holding )
	    && Muster::Files::is_exempt(src, dst, p, name, "");
	}

function Muster::count_attempt(name: string, alarm: Muster::Alarm, item: string,
    weight: double)
	{
	local tallies = counted[name];
	local failure = Muster::Failure(
	    $ts=alarm?$ts ? alarm$ts : Muster::Runtime::timestamp(),
	    $weight=weight);

	if ( alarm?$dst )
		failure$dst = alarm$dst;

	if ( alarm?$evidence )
		failure$evidence = alarm$evidence;

	if ( is_exempt(name, alarm$src, alarm?$dst ? alarm$dst : no_host, alarm?$p ?
	    alarm$p : no_port)
	    || add_failure(tallies, alarm$src, no_host, no_port, item_name(item), failure) != Muster::COUNTED_AS_NEW )
		return;

	local tally = Muster::own_tally(name, alarm$src);

	if ( tally?$news )
		tally$news$example = alarm;
	else if ( tally?$owner )
		keep_example(tally, alarm);
	}

function Muster::count_failure(name: string, src: addr, item: string,
    weight: double)
	{
	Muster::count_attempt(name, Muster::Alarm($note=counted[name]$counter$note,
	    $src=src), item, weight);
	}

function Muster::count_success(name: string, src: addr, item: string)
	{
	local tallies = counted[name];

	if ( src in tallies$proven )
		++tallies$proven[src]$succeeded;
	else
		add_success(tallies, src, no_host, no_port, item_name(item));
	}

function Muster::count_reached(name: string, src: addr, dst: addr, p: port)
	{
	add_success(counted[name], src, dst, p, "");
	}

function Muster::count_marked_probe(name: string, id: conn_id,
    failure: Muster::Failure): Muster::Counted
	{
	if ( Muster::Files::is_exempt(id$orig_h, id$resp_h, id$resp_p, name, "") )
		return Muster::NOT_COUNTED;

	local tallies = counted[name];

	tallies$filter = Muster::Files::prefilters[name];
	failure$from = id$orig_p;
	return add_failure(tallies, id$orig_h, id$resp_h, id$resp_p, "", failure);
	}

function Muster::count_probe(name: string, id: conn_id, ts: time)
    : Muster::Counted
	{
	local tallies = counted[name];

	# Most of a border's connections end here.
	if ( id$orig_h in tallies$paused )
		{
		local tally = tallies$paused[id$orig_h];
		local dst = id$resp_h;
		local p = id$resp_p;

		if ( tally$failed < tally$resume_at
		    && p !in tallies$filter$ports
		    && dst !in tallies$filter$targets )
			{
			++tally$failed;

			# A scan repeats its hosts or its ports, and looking is quicker than adding.
			if ( dst !in tally$hosts )
				add tally$hosts[dst];

			if ( p !in tally$ports )
				add tally$ports[p];

			if ( ts > tally$last )
				tally$last = ts;
			else if ( ts < tally$first )
				tally$first = ts;

			return tally$repeat_result;
			}
		}

	return Muster::count_marked_probe(name, id, Muster::Failure($ts=ts));
	}

function Muster::own_tally(name: string, src: addr): Muster::Tally
	{
	local by_key = counted[name]$by_key;
	local key = |src| == 32 ? src : Muster::Runtime::source_key(src);

	return key in by_key ? by_key[key] : no_tally;
	}

function end_shortcuts()
	{
	for ( _, tallies in counted )
		{
		for ( _, tally in tallies$paused )
			hook changed(tally, T);

		for ( _, tally in tallies$proven )
			hook changed(tally, F);

		if ( |tallies$paused| + |tallies$proven| > 0 )
			{
			clear_table(tallies$paused);
			clear_table(tallies$proven);
			}
		}
	}

hook Muster::Runtime::expire() &priority=10
	{
	end_shortcuts();
	}

hook Muster::Runtime::stop_detectors() &priority=-1
	{
	end_shortcuts();
	}
