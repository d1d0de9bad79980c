##! On any node: keeps successes, batches failures, and answers the proxies' announcements.

@load ./state

@if ( Muster::Runtime::is_proxy )
@load ./tallies
@endif

module Muster::Counting;

# Repeats are numbered from a random start, so that those of two nodes differ.
global serial = fnv1a32(Muster::Runtime::this_run) * 0x100000;

# Stands for a source that is not reported. As a table's default, Zeek would copy it each time.
global not_reported = Muster::Counts($first=Muster::Runtime::time_zero,
    $last=Muster::Runtime::time_zero);

# Each pass over the reported sources costs their proxy a message.
const counts_interval = 1min;
global counts_sent = Muster::Runtime::time_zero;

function start_generation(state: Muster::CounterState)
	{
	state$older = state?$successes ? state$successes : table();
	state$successes = table() &default_insert=Muster::Items();
	state$room = Muster::max_counted_items / 2;
	state$swapped = Muster::Runtime::now();
	}

# Successes that go before their time count as evicted.
function swap_generations(state: Muster::CounterState)
	{
	if ( Muster::Runtime::now() - state$swapped <= state$lead )
		Muster::Runtime::evictions["successes"] += |state$older|;

	start_generation(state);
	}

function Muster::register_counter(name: string, counter: Muster::Counter)
    : Muster::CounterState
	{
	if ( counter$threshold <= 0
	    || counter$window <= 0sec
	    || name != /[a-z0-9_-]+/ )
		Reporter::fatal(fmt("Muster: the counter '%s' needs a name of small letters, digits, - and _, and a threshold and a window above 0",
		    name));

	if ( counter$note !in Muster::Runtime::detector_of )
		Muster::register_detector(name, set(counter$note));

	if ( name !in counters )
		{
		counters[name] = Muster::CounterState($name=name, $counter=counter,
		    $batch=Batch($name=name));

		start_generation(counters[name]);
		counters[name]$tallies = table() &default=no_tally;
		hook registered(name);
		}

	counters[name]$checks_targets = counters[name]$checks_targets ||
	    Muster::Delivery::is_holding;
	counters[name]$counter = counter;
	counters[name]$lead = counter?$lead ? counter$lead : counter$window;
	counters[name]$first_look = counter?$first_look ? counter$first_look :
	    counter$threshold / 2;
	counters[name]$first_look_v6 = counter?$first_look_v6 ? counter$first_look_v6 :
	    counters[name]$first_look;
	return counters[name];
	}

# Has the failures of the reported sources go the long way, until each is announced again.
function doubt_reported(state: Muster::CounterState)
	{
	for ( _, counts in state$reported )
		counts$until = Muster::Runtime::time_zero;
	}

hook Muster::Files::activated(contents: Muster::Files::Contents)
	{
	for ( _, state in counters )
		{
		state$filter = Muster::Files::prefilters[Muster::Runtime::detector_of[state$counter$note]];
		state$checks_targets = |state$filter$targets| + |state$filter$ports| > 0;
		doubt_reported(state);
		}
	}

# Adds a source's successes to a batch, and forgets them if *is_moved*.
function add_successes(state: Muster::CounterState, key: addr, batch: Batch,
    is_moved: bool)
	{
	for ( _, generation in vector(state$older, state$successes) )
		if ( key in generation )
			{
			local all: Muster::Items = key in batch$successes ? batch$successes[key] :
			    table();

			all += |generation[key]| <= state$counter$max_successes ? generation[key] :
			    some_of(generation[key], Muster::Runtime::time_zero,
			    state$counter$max_successes);
			batch$successes[key] = all;

			if ( is_moved )
				delete generation[key];
			}
	}

global flush: function(state: Muster::CounterState);

# For a success of a reported source, and for the last one that a generation has room for.
function pass_on_or_swap(state: Muster::CounterState, key: addr)
	{
	if ( key in state$reported )
		add_successes(state, key, state$batch, T);

	if ( ! Muster::Runtime::clustered && key in state$reported )
		flush(state);

	if ( state$room == 0 )
		swap_generations(state);
	}

# Short, and the same after it has been stored as JSON. A URL's query may hold a secret.
function plain_item(item: string): string
	{
	return |item| <= 200 && item == /[ !#->@-\[\]-~]*/ ? item : sha256_hash(item)[:32];
	}

function Muster::count_success(name: string, src: addr, item: string, dst: addr,
    p: port, ts: time)
	{
	local state = counters[name];
	local key = |src| == 32 ? src : Muster::Runtime::source_key(src);

	state$successes[key][dst, p, plain_item(item), item == "" ||
	    state$counter$max_repeats > 1 ? ++serial : 0] = ts;

	if ( --state$room == 0 || key in state$reported )
		pass_on_or_swap(state, key);
	}

function Muster::count_reached(state: Muster::CounterState, id: conn_id,
    ts: time, variant: count)
	{
	state$successes[|id$orig_h| == 32 ? id$orig_h : Muster::Runtime::source_key(
	    id$orig_h)][id$resp_h, id$resp_p, "", variant] = ts;

	if ( --state$room == 0 || |id$orig_h| > 32 || id$orig_h in state$reported )
		pass_on_or_swap(state, Muster::Runtime::source_key(id$orig_h));
	}

# Moves a reported source's counts to the batch.
function send_counts(state: Muster::CounterState, key: addr)
	{
	local counts = state$reported[key];

	if ( key in state$batch$counts )
		flush(state);

	state$batch$counts[key] = counts;
	state$reported[key] = Muster::Counts($first=counts$last, $last=counts$last, $until=counts$until == Muster::Runtime::time_zero ? counts$until : counts$last
	    + Muster::incident_idle_timeout, $watch_until=counts$watch_until,
	    $is_sampled=counts$is_sampled, $is_checked=counts$is_checked);
	}

# It returns true for count_probe's sake.
function check_size(state: Muster::CounterState, key: addr): bool
	{
	local counts = state$reported[key];

	counts$is_sampled = counts$is_sampled || |counts$hosts| * 1.05 >
	    Muster::max_exact_targets;

	if ( |counts$hosts| + |counts$ports| >= max_counts )
		{
		send_counts(state, key);
		flush(state);
		}

	return T;
	}

# A subject is known by its hash, as an address, so that it is routed like a source.
function key_of(counter: Muster::Counter, attempt: Muster::Attempt): addr
	{
	return counter?$subject ? count_to_v4_addr(fnv1a32(counter$subject(attempt))) :
	    Muster::Runtime::source_key(attempt$src);
	}

# With no target, a source can be counted while the exemptions are still on their way,
# since they will apply to its alarm.
function Muster::count_failed(state: Muster::CounterState,
    attempt: Muster::Attempt)
	{
	if ( ( attempt$dst != [::] || ! Muster::Delivery::is_holding )
	    && Muster::Files::is_exempt(attempt$src, attempt$dst, attempt$p, Muster::Runtime::detector_of[state$counter$note], "") )
		return;

	attempt$key = key_of(state$counter, attempt);
@if ( Muster::Runtime::clustered )
	state$batch$failures += attempt;
@else
	take_attempt(state, attempt);
@endif
	}

function Muster::count_attempt(name: string, alarm: Muster::Alarm, item: string,
    weight: double): Muster::Attempt
	{
	local attempt = Muster::Attempt($src=alarm$src,
	    $ts=alarm?$ts ? alarm$ts : Muster::Runtime::timestamp(),
	    $dst=alarm?$dst ? alarm$dst : [::],
	    $p=alarm?$p ? alarm$p : 0/unknown, $item=item == "" ? cat("#",
	    ++serial) : plain_item(item), $weight=weight,
	    $evidence=alarm?$evidence ? alarm$evidence : "", $about=alarm);

	Muster::count_failed(counters[name], attempt);
	return attempt;
	}

function Muster::count_failure(name: string, src: addr, item: string,
    weight: double)
	{
	Muster::count_attempt(name, Muster::Alarm($note=counters[name]$counter$note,
	    $src=src), item, weight);
	}

function counts_of(state: Muster::CounterState, src: addr): Muster::Counts
	{
	local key = Muster::Runtime::source_key(src);

	return key in state$reported ? state$reported[key] : not_reported;
	}

function may_be_exempt(state: Muster::CounterState, id: conn_id): bool
	{
	return id$orig_h in state$filter$sources
	    || id$resp_h in state$filter$targets
	    || id$resp_p in state$filter$ports;
	}

function Muster::count_probe(state: Muster::CounterState, id: conn_id, ts: time)
    : bool
	{
	local counts = id$orig_h in state$reported ? state$reported[id$orig_h] :
	    |id$orig_h| == 32 ? not_reported : counts_of(state, id$orig_h);

	if ( ts < counts$until
	    && ! ( counts$is_checked && may_be_exempt(state, id) ) )
		{
		if ( ! counts$is_sampled
		    || addr_to_counts(id$resp_h)[-1] % Muster::host_sample_step == 0 )
			add counts$hosts[id$resp_h];

		# Most scanners keep to one port.
		if ( id$resp_p != counts$latest_port )
			add counts$ports[counts$latest_port = id$resp_p];

		counts$last = ts;
		return ++counts$n % Muster::max_exact_targets > 0
		    || check_size(state, Muster::Runtime::source_key(id$orig_h));
		}

	if ( state$checks_targets
	    || |id$orig_h| > 32
	    || id$orig_h in state$filter$sources )
		Muster::count_failed(state, Muster::Attempt($src=id$orig_h, $ts=ts,
		    $dst=id$resp_h, $p=id$resp_p, $is_plain=T));
	else
		{
@if ( Muster::Runtime::clustered )
		state$batch$probes += Probe($src=id$orig_h, $dst=id$resp_h, $p=id$resp_p,
		    $ts=ts);
@else
		take(state, id$orig_h, id$resp_h, id$resp_p, "", ts, 1.0);
@endif
		}

	return F;
	}

function flush(state: Muster::CounterState)
	{
	local batch = state$batch;

	state$batch = Batch($name=state$name);
	hook to_proxies(batch);
	}

function flush_all()
	{
	for ( _, state in counters )
		if ( size_of(state$batch) > 0 )
			flush(state);
	}

# Returns the successes that it asks for. *owns* says whether they are the asker's for good.
function answer(news: Announcement, owns: function(key: addr): bool): table[
    string] of Batch
	{
	local batches: table[string] of Batch &default_insert=function(name: string): Batch
		{
		return Batch($name=name);
		};

	for ( [name, key], counts in news$reported )
		{
		local state = counters[name];

		if ( key !in state$reported
		    && |state$reported| < Muster::max_counted_sources )
			{
			state$reported[key] = Muster::Counts($first=counts$last, $last=counts$last);
			add news$wanted[name, key];
			}

		if ( key !in state$reported )
			next;

		local own = state$reported[key];

		own$until = Muster::Runtime::later(own$until, counts$until);
		own$watch_until = counts$watch_until;
		own$is_checked = state$checks_targets || |key| > 32 || key in
		    state$filter$sources;
		}

	for ( [name, key] in news$wanted )
		if ( key in counters[name]$successes || key in counters[name]$older )
			add_successes(counters[name], key, batches[name], owns(key));

	return batches;
	}

# With no proxies, the manager counts too.
@if ( Muster::Runtime::is_manager && ! Muster::Runtime::has_proxies )
hook announce(news: Announcement)
	{
	for ( _, batch in answer(news, function(key: addr): bool
		{
		return T;
		}) )
		hook reached_proxy(batch);
	}

@endif

function send_all_counts()
	{
	counts_sent = network_time();

	for ( _, state in counters )
		for ( key in table_keys(state$reported) as set[addr] )
			if ( state$reported[key]$n > 0 )
				send_counts(state, key);
			else if ( network_time() > state$reported[key]$watch_until
			    && network_time() > state$reported[key]$until )
				delete state$reported[key];

	flush_all();
	}

hook Muster::Runtime::expire() &priority=10
	{
	for ( _, state in counters )
		if ( |state$successes| * 2 >= Muster::max_counted_sources
		    || Muster::Runtime::now() - state$swapped > state$lead )
			swap_generations(state);

	if ( network_time() - counts_sent >= min_interval(counts_interval,
	    Muster::incident_idle_timeout / 4) )
		send_all_counts();
	}

hook Muster::Runtime::stop_detectors() &priority=-1
	{
	send_all_counts();
	}
