##! On proxies: sends the manager copies of the tallies that matter.

@load ./state

module Muster::Counting;

# Most sources fail once or twice, and a busy client soon proves itself again.
const min_saved_failures = 3;
const max_saved_successes = 500;
const copies_per_batch = 500;

global unsaved: table[string] of Batch &default_insert=function(name: string): Batch
	{
	return Batch($name=name);
	};

# With no store, only a proxy that restarts has a use for them.
function keeps_copies(): bool
	{
	return Muster::Runtime::has_proxies || Muster::state_dir != "";
	}

function lifetime_of(tally: Muster::Tally): interval
	{
	return max_interval(tally$watch, tally?$keep ? tally$keep :
	    counters[tally$name]$counter$window);
	}

function send_copies()
	{
	for ( _, batch in unsaved )
		hook to_manager(batch);

	clear_table(unsaved);
	}

function add_copy(tally: Muster::Tally)
	{
	if ( |tally$successes| <= max_saved_successes )
		unsaved[tally$name]$copies += Copy($key=tally$key, $json=to_json(tally),
		    $lifetime=lifetime_of(tally));

	if ( |unsaved[tally$name]$copies| >= copies_per_batch )
		send_copies();
	}

function save(tally: Muster::Tally)
	{
	if ( ( tally$is_reported || |tally$failures| >= min_saved_failures )
	    && keeps_copies() )
		add_copy(tally);
	}
