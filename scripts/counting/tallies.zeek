##! The tallies of each counter, and their caps.

@load ./flood

module Muster::Counting;

# Sources compete for room only with their own kind. So forged ones cannot push out
# a client's successes, nor reported ones those that are undecided.
type Shelf: record {
	cap: Muster::Runtime::Cap;
	sources: count &default=0;
	items: count &default=0;
};

type Tallies: record {
	name: string;
	counter: Muster::Counter;
	# False for those that a node only sends on.
	are_decided: bool;
	by_key: table[addr] of Muster::Tally &default=table();
	flood: Flood &default=Flood();
	# Its place in *owners*, and that of its first shelf in *shelves*.
	place: count;
	first_shelf: count;
};

# A tally names these by their places, since Zeek cannot print or measure a cycle.
global owners: vector of Tallies;
global shelves: vector of Shelf;

redef record Muster::Tally += {
	owner: count &optional;
	key: addr &optional;
	# Unset once it has been dropped.
	shelf: count &optional;
	# The items that its shelf has been charged for.
	size: count &default=0;
	born: time &optional;
	active: time &optional;
	keep: interval &optional;
	is_reported: bool &default=F;
	# The weight of the failures that have been kept since the last pause. See count.zeek.
	weight: double &default=0.0;
	# During a pause: the number of attempts at which it ends.
	resume_at: count &default=0;
	# The latest attempt of count_attempt.
	example: Muster::Alarm &optional;
};

const no_host = [::];
const no_port = 0/unknown;

# What this node counts, and what it decides on. In a standalone Zeek they are the same.
global counted: table[string] of Tallies;
global decided: table[string] of Tallies;

# All workers have passed this time, and have sent what they counted before it.
global horizon = Muster::Runtime::time_zero;

# A sender's tally only saves it from repeating itself, and serves a proxy that takes over.
const max_sender_memory = 15min;

global dropping: hook(tally: Muster::Tally);

function unshelve(tally: Muster::Tally)
	{
	--shelves[tally$shelf]$sources;
	shelves[tally$shelf]$items -= tally$size;
	delete tally$shelf;
	}

function drop(tally: Muster::Tally)
	{
	unshelve(tally);
	delete owners[tally$owner]$by_key[tally$key];
	hook dropping(tally);
	}

# Call it when a tally has grown, shrunk or become another kind.
function shelve(tally: Muster::Tally)
	{
	local owner = owners[tally$owner];
	local place = owner$first_shelf + ( tally$is_reported ? 2 : tally$succeeded > 0 ? 1 :
	    0 );
	local shelf = shelves[place];

	# Zeek makes a field's table only when it is first read, and a flood has no successes.
	local size = tally$is_reported ? 0 : |tally$failures| + ( tally$succeeded > 0 ?
	    |tally$successes| : 0 );

	if ( ! tally?$shelf || tally$shelf != place )
		{
		if ( tally?$shelf )
			unshelve(tally);

		Muster::Runtime::add_entry(shelf$cap, tally);
		owner$by_key[tally$key] = tally;
		tally$shelf = place;
		tally$size = 0;
		++shelf$sources;
		}

	shelf$items = shelf$items + size - tally$size;
	tally$size = size;

	if ( shelf$items > Muster::max_counted_items )
		Muster::Runtime::make_room(shelf$cap);
	}

# Evidence over age. A source that comes back each hour thus outlasts a day of noise.
function worth_of(tally: Muster::Tally): double
	{
	local owner = owners[tally$owner];
	local age = max_interval(0sec, ( owner$are_decided ? horizon : network_time() ) -
	    tally$active);

	if ( age > tally$keep )
		return 0.0;

	local evidence = min_double(min_count(tally$size + 1, 25), tally$failed +
	    tally$succeeded + tally$unsure / 4.0 + 0.01);

	if ( shelves[tally$shelf]$items > Muster::max_counted_items )
		evidence = evidence / ( tally$size + 1 );

	return evidence / ( ( age + 1hr ) / 1hr );
	}

function is_full(place: count): bool
	{
	return shelves[place]$sources >= Muster::max_counted_sources
	    || shelves[place]$items > Muster::max_counted_items;
	}

function is_on(entry: any, place: count): bool
	{
	local tally = entry as Muster::Tally;

	return tally?$shelf && tally$shelf == place;
	}

# A hook, since ZAM crashes on a lambda that it has inlined twice.
hook add_shelf(name: string, period: interval)
	{
	local place = |shelves|;
	local full = function[place](): bool
		{
		return is_full(place);
		};
	local worth = function[place](entry: any): double
		{
		return is_on(entry, place) ? worth_of(entry as Muster::Tally) : 0.0;
		};
	local drop_entry = function[place](entry: any)
		{
		if ( is_on(entry, place) )
			drop(entry as Muster::Tally);
		};

	shelves += Shelf($cap=Muster::Runtime::Cap($name=name, $period=period,
	    $is_full=full, $worth=worth, $drop=drop_entry));
	}

function new_tallies(name: string, counter: Muster::Counter, are_decided: bool)
    : Tallies
	{
	owners += Tallies($name=name, $counter=counter, $are_decided=are_decided,
	    $place=|owners|, $first_shelf=|shelves|);

	for ( _, kind in vector("_sources", "_clients", "_reported") )
		hook add_shelf(name + kind, are_decided ? 6hr : 15min);

	return owners[-1];
	}

function idle_limit(tallies: Tallies): interval
	{
	local counter = tallies$counter;
	local idle = counter?$idle ? counter$idle : counter$window;

	return tallies$are_decided ? idle : min_interval(idle, max_sender_memory);
	}

# It is in the table once it has been shelved.
function new_tally(tallies: Tallies, key: addr, ts: time): Muster::Tally
	{
	return Muster::Tally($owner=tallies$place, $key=key, $src=key, $first=ts,
	    $last=ts, $born=ts, $active=ts, $keep=idle_limit(tallies));
	}

# False if a flood keeps this new source out.
function admits(tallies: Tallies, key: addr, ts: time, failures: count): bool
	{
	return ! tallies$are_decided
	    || passes_flood(tallies$flood, key, ts, failures, is_full(tallies$first_shelf));
	}

function note_failing(tally: Muster::Tally, src: addr, ts: time)
	{
	# Its incident has closed, or will have before this is reported. So it begins again.
	if ( tally$is_reported
	    && ts - tally$last > 0.98 * Muster::incident_idle_timeout )
		{
		tally$is_reported = F;
		tally$failed = tally$unsure = tally$succeeded = tally$resume_at = 0;
		tally$first = tally$born = ts;
		}

	# A tally that a success has begun knows only its key.
	if ( ts >= tally$last || tally$src == tally$key )
		tally$src = src;

	if ( ts >= tally$last )
		tally$last = ts;
	else if ( ts < tally$first )
		tally$first = ts;

	if ( ts > tally$active )
		tally$active = ts;
	}

function merge_failure(known: Muster::Failure, failure: Muster::Failure)
	{
	known$weight = max_double(known$weight, failure$weight);
	known$answered = known$answered || failure$answered;
	known$marks = known$marks | failure$marks;

	if ( failure$ts < known$ts )
		known$ts = failure$ts;

	if ( failure$last > known$last )
		known$last = failure$last;
	}

function Muster::register_counter(name: string, counter: Muster::Counter)
	{
	if ( counter$threshold <= 0
	    || counter$window <= 0sec
	    || name != /[a-z0-9_-]+/ )
		Reporter::fatal(fmt("Muster: the counter '%s' needs a name of small letters, digits, - and _, and a threshold and a window above 0",
		    name));

	Muster::register_detector(name, set(counter$note));

	if ( name !in counted )
		{
		counted[name] = new_tallies(name, counter, ! Muster::Runtime::clustered);
		decided[name] = Muster::Runtime::clustered ? new_tallies(name, counter, T) :
		    counted[name];
		}

	counted[name]$counter = decided[name]$counter = counter;
	}
