##! What travels between nodes, and is stored.

@load ./tallies

module Muster::Counting;

export {
	## One sender's totals for a source, since it began its tally.
	type Share: record {
		failed: count &default=0;
		unsure: count &default=0;
		succeeded: count &default=0;
		active: time;
	};

	## A tally, or what is new in one.
	type Update: record {
		name: string;
		src: addr;
		first: time;
		last: time;
		failures: Muster::Failures &default=table();
		successes: Muster::Successes &default=table();
		shares: table[string] of Share &default=table();
		hosts: set[addr] &optional;
		ports: set[port] &optional;
		example: Muster::Alarm &optional;
		## Only in the manager's copies.
		alarm: Muster::Alarm &optional;
		is_reported: bool &optional;
		counts_unsure: bool &optional;
		memo: count &optional;
		keep: interval &optional;
	};
}

type Service: record {
	host: addr;
	p: port;
	last: time;
};

# The traffic that services were learned from.
type Sample: record {
	connections: count &default=0;
	first: time;
	last: time;
};

type Learned: record {
	name: string;
	services: vector of Service &default=vector();
	sample: Sample &optional;
	is_copy: bool &default=F;
};

type NamedSighting: record {
	name: string;
	sighting: Muster::Sighting;
};

type Batch: record {
	# For a proxy.
	updates: vector of Update &default=vector();
	learned: vector of Learned &default=vector();
	# For the manager. A copy with no shares is to be erased.
	copies: vector of Update &default=vector();
	learned_copies: vector of Learned &default=vector();
	sightings: vector of NamedSighting &default=vector();
	# From a worker: its packet time, and whether it has stopped.
	until: time &optional;
	is_last: bool &default=F;
	# In items.
	size: count &default=0;
};

redef record Muster::Tally += {
	# On a sender: its name for its share, and what the proxy has not been sent.
	id: string &optional;
	news: Update &optional;
	# Its next failures need not run the hook *changed*.
	has_changed: bool &default=F;
	# On a proxy.
	shares: table[string] of Share &optional;
	counts_unsure: bool &default=F;
	is_unsaved: bool &default=F;
};

# Runs when this node has counted something for a source.
global changed: hook(tally: Muster::Tally, is_failure: bool);

# Run where a batch is meant to go. A standalone Zeek calls them itself.
global reached_proxy: hook(batch: Batch);
global reached_manager: hook(batch: Batch, proxy: string);

# What a proxy has for the manager.
global for_manager = Batch();

# With no store, only a proxy that restarts has a use for them.
function keeps_copies(): bool &is_used
	{
	return Muster::Runtime::has_proxies || Muster::state_dir != "";
	}

function empty_update(tally: Muster::Tally): Update
	{
	return Update($name=owners[tally$owner]$name, $src=tally$src,
	    $first=tally$first, $last=tally$last);
	}

function add_own_share(update: Update, tally: Muster::Tally)
	{
	if ( ! tally?$id )
		tally$id = Muster::Runtime::new_id();

	update$shares[tally$id] = Share($failed=tally$failed, $unsure=tally$unsure,
	    $succeeded=tally$succeeded, $active=tally$active);
	}

function whole(tally: Muster::Tally): Update
	{
	local update = empty_update(tally);

	update$failures = tally$failures;
	update$successes = tally$successes;

	if ( Muster::Runtime::clustered && tally?$shares )
		update$shares = tally$shares;
	else
		add_own_share(update, tally);

	return update;
	}

# For the manager to keep.
function copy_of(tally: Muster::Tally): Update &is_used
	{
	local update = whole(tally);

	update$is_reported = tally$is_reported;
	update$memo = tally$memo;
	update$keep = tally$keep;

	if ( tally?$alarm )
		update$alarm = tally$alarm;

	if ( tally$counts_unsure )
		update$counts_unsure = T;

	return update;
	}

# A flood of sources that fail once should take little room.
function keep_example(tally: Muster::Tally, example: Muster::Alarm)
	{
	if ( |tally$failures| > 1 || owners[tally$owner]$counter$threshold <= 1 )
		tally$example = example;
	}
