##! The failed targets of each source. A worker keeps them to know what is new
##! and to send them again; a proxy keeps them to evaluate the source.
##!
##! Forged sources send a packet or two, so those that failed on up to two
##! targets ("glimpsed") are kept apart and cannot push out the rest ("suspects").

@load ./thresholds

module Muster::Scans;

type Suspect: record {
	targets: Failures &default=table();
	last: time;
	# The number of targets that makes it a scanner if all of them count.
	limit: count;
	# On a worker: its packets that look like late answers to a client.
	stray_answers: count &default=0;
	# On a proxy: the number of targets at which to check the thresholds again.
	next_check: count &default=never;
	# Set while a decision is awaited: the earliest time for it. The suspect does
	# not expire until then, however long that takes.
	due: time &optional;
	# The successes that it had when it was last excused.
	successes: count &default=0;
	was_announced: bool &default=F;
	was_postponed: bool &default=F;
};

# Glimpsed sources leave a generation at a time, which costs nothing per source.
type Generation: record {
	first: table[addr] of Probe &default=table();
	second: table[addr] of Probe &default=table();
	since: time &default=Muster::Runtime::time_zero;
};

global young = Generation();
global old = Generation();

global suspects: table[addr] of Suspect;
global suspect_targets = 0;
global suspects_expired = Muster::Runtime::time_zero;

# Runs on a proxy for a new suspect, and for one that has reached its next check.
global check_due: hook(key: addr, suspect: Suspect);

# Runs for each new target of a suspect that has reached its limit.
global limit_reached: hook(key: addr, suspect: Suspect);

global suspect_forgotten: hook(key: addr);

# While a flood turns the generations over early, this remembers who was seen,
# so that a slow scanner still becomes a suspect.
global flooded = F;
global bloom_filter: opaque of bloomfilter;
global bloom_entries = 0;
const bloom_cells = 48000000;
const max_bloom_entries = 4000000;

function forget_source(key: addr)
	{
	if ( key in suspects )
		{
		suspect_targets -= |suspects[key]$targets|;
		delete suspects[key];
		hook suspect_forgotten(key);
		return;
		}

	delete young$first[key];
	delete young$second[key];
	delete old$first[key];
	delete old$second[key];
	}

function probes_of(key: addr): vector of Probe
	{
	local probes: vector of Probe = vector();

	if ( key in suspects )
		{
		for ( _, probe in suspects[key]$targets )
			probes += probe;

		return probes;
		}

	local generation = key in young$first ? young : old;

	if ( key in generation$first )
		probes += generation$first[key];

	if ( key in generation$second )
		probes += generation$second[key];

	return probes;
	}

# The source's failure on this target, if it has one.
function failure_at(key: addr, dst: addr, p: port): vector of Probe
	{
	if ( key in suspects )
		return [dst, p] in suspects[key]$targets ? vector(suspects[key]$targets[dst, p]) :
		    vector();

	for ( _, probe in probes_of(key) )
		if ( probe$dst == dst && probe$p == p )
			return vector(probe);

	return vector();
	}

function evict_suspects()
	{
	local keys: vector of addr = vector();
	local weights: vector of count = vector();

	for ( key, suspect in suspects )
		{
		keys += key;
		weights += suspect?$due ? max_targets_per_source : |suspect$targets|;
		}

	for ( _, index in Muster::Runtime::evict("suspects", weights, 4) )
		forget_source(keys[index]);
	}

function make_suspect(key: addr, probe: Probe)
	{
	if ( |suspects| >= Muster::max_suspects )
		evict_suspects();

	local suspect = Suspect($last=probe$ts, $limit=pair_limit(probe$src));

	for ( _, earlier in probes_of(key) )
		{
		suspect$targets[earlier$dst, earlier$p] = earlier;

		if ( earlier$ts > suspect$last )
			suspect$last = earlier$ts;
		}

	forget_source(key);
	suspect$targets[probe$dst, probe$p] = probe;
	suspects[key] = suspect;
	suspect_targets += |suspect$targets|;
	hook check_due(key, suspect);
	}

function turn_generations(early: bool)
	{
	if ( early )
		Muster::Runtime::evictions["glimpsed_sources"] += |old$first|;

	if ( Muster::Runtime::is_proxy && early != flooded )
		{
		bloom_filter = bloomfilter_counting_init(3, early ? bloom_cells : 1, 3);
		bloom_entries = 0;
		flooded = early;
		}
	else if ( bloom_entries > max_bloom_entries )
		{
		# In place: a new filter beside the old would raise the peak of memory.
		bloomfilter_clear(bloom_filter);
		bloom_entries = 0;
		}

	old = young;
	young = Generation($since=Muster::Runtime::now());
	}

# True if the repeat tells more, or is needed to keep the proxy's copy from expiring.
function note_repeat(known: Probe, probe: Probe): bool
	{
	known$tries += 1;

	if ( probe$outcome !in doubtful )
		{
		known$from = probe$from;
		known$ctx = probe$ctx;
		}

	if ( probe$outcome != known$outcome
	    && ( probe$outcome == ANSWERED || known$outcome in doubtful ) )
		known$outcome = probe$outcome;
	else if ( probe$ts - known$ts < Muster::scan_idle_timeout / 3 )
		return F;

	known$ts = probe$ts;
	return T;
	}

function remember_newcomer(key: addr, probe: Probe): bool
	{
	if ( flooded )
		{
		if ( bloomfilter_lookup(bloom_filter, key) >= 2 )
			{
			make_suspect(key, probe);
			return T;
			}

		bloomfilter_add(bloom_filter, key);
		++bloom_entries;
		}

	young$first[key] = probe;

	if ( |young$first| * 2 >= Muster::max_glimpsed_sources )
		turn_generations(T);

	return T;
	}

function remember_glimpsed(key: addr, probe: Probe): bool
	{
	local earlier = probes_of(key);
	local is_news = T;
	local is_repeat = F;

	if ( probe$ts - Muster::Runtime::later(earlier[0]$ts, earlier[-1]$ts) >
	    Muster::scan_idle_timeout )
		{
		forget_source(key);
		return remember_newcomer(key, probe);
		}

	for ( _, known in earlier )
		if ( known$dst == probe$dst && known$p == probe$p )
			{
			is_repeat = T;
			is_news = note_repeat(known, probe);
			}

	if ( ! is_repeat )
		{
		if ( |earlier| == 2 )
			{
			make_suspect(key, probe);
			return T;
			}

		earlier += probe;

		if ( flooded )
			bloomfilter_add(bloom_filter, key);
		}

	delete old$first[key];
	delete old$second[key];
	young$first[key] = earlier[0];

	if ( |earlier| == 2 )
		young$second[key] = earlier[1];

	return is_news;
	}

# Keeps a probe. True if a proxy would learn something from it.
function remember(key: addr, probe: Probe): bool
	{
	if ( key !in suspects )
		return key in young$first || key in old$first ? remember_glimpsed(key, probe) :
		    remember_newcomer(key, probe);

	local suspect = suspects[key];
	local pause = probe$ts - suspect$last;

	if ( pause > Muster::scan_idle_timeout && ! suspect?$due )
		{
		forget_source(key);
		return remember_newcomer(key, probe);
		}

	if ( pause > 0sec )
		suspect$last = probe$ts;

	local targets = suspect$targets;

	if ( [probe$dst, probe$p] in targets )
		return note_repeat(targets[probe$dst, probe$p], probe);

	local held = |targets| + 1;

	if ( held > max_targets_per_source )
		return F;

	targets[probe$dst, probe$p] = probe;

	if ( held >= suspect$next_check )
		hook check_due(key, suspect);

	if ( held >= suspect$limit )
		hook limit_reached(key, suspect);

	if ( ++suspect_targets > Muster::max_suspect_targets )
		evict_suspects();

	return T;
	}

# After a gap in the traffic, expiry runs ahead of the timers that report the
# probes from before the gap. So it goes by the time of its last run.
global expiry_clock = Muster::Runtime::time_zero;

hook Muster::Runtime::expire()
	{
	local now = expiry_clock;

	expiry_clock = Muster::Runtime::now();

	if ( now - young$since > Muster::scan_idle_timeout )
		turn_generations(F);

	if ( |suspects| == 0
	    || now - suspects_expired < Muster::Runtime::expiry_interval(|suspects|) )
		return;

	local idle: vector of addr = vector();

	suspects_expired = now;

	# The margin lets a probe that Zeek reports late still find its source.
	for ( key, suspect in suspects )
		if ( now - suspect$last > Muster::scan_idle_timeout + decision_delay
		    && ! suspect?$due )
			idle += key;

	for ( _, key in idle )
		forget_source(key);
	}
