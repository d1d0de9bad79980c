##! What travels between nodes and is stored. An update can be merged any number of
##! times and in any order: items are united, and each sender's totals only grow.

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

const max_shares = 1000;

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
function copy_of(tally: Muster::Tally): Update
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

function growth(known: count, total: count): count
	{
	return total > known ? total - known : 0;
	}

# No sender has these tallies any more, so none will send them again.
function fold_old_shares(tally: Muster::Tally)
	{
	local sum = Share($active=tally$first);
	local shares = table(["earlier"] = sum);

	for ( id, share in tally$shares )
		if ( tally$active - share$active < 2 * max_sender_memory && id != "earlier" )
			shares[id] = share;
		else
			{
			sum$failed += share$failed;
			sum$unsure += share$unsure;
			sum$succeeded += share$succeeded;
			}

	tally$shares = shares;
	}

function merge_shares(tally: Muster::Tally, shares: table[string] of Share)
	{
	if ( ! tally?$shares )
		tally$shares = table();

	for ( id, share in shares )
		{
		local is_new = id !in tally$shares;
		local known = is_new ? Share($active=share$active) : tally$shares[id];

		if ( share$failed + share$unsure + share$succeeded <= known$failed +
		    known$unsure + known$succeeded )
			next;

		tally$failed += growth(known$failed, share$failed);
		tally$unsure += growth(known$unsure, share$unsure);
		tally$succeeded += growth(known$succeeded, share$succeeded);
		tally$active = Muster::Runtime::later(tally$active, share$active);
		tally$shares[id] = share;

		if ( is_new && |tally$shares| % max_shares == 0 )
			fold_old_shares(tally);
		}
	}

function merge_items(tally: Muster::Tally, update: Update)
	{
	local counter = owners[tally$owner]$counter;

	for ( [dst, p, item], failure in update$failures )
		if ( [dst, p, item] in tally$failures )
			merge_failure(tally$failures[dst, p, item], failure);
		else if ( |tally$failures| < counter$max_failures )
			tally$failures[dst, p, item] = failure;
		else if ( item == "" && failure$weight > 0 )
			{
			add tally$hosts[dst];
			add tally$ports[p];
			}

	for ( [dst, p, item], ts in update$successes )
		if ( [dst, p, item] in tally$successes ? ts > tally$successes[dst, p, item] :
		    |tally$successes| < counter$max_successes )
			tally$successes[dst, p, item] = ts;

	if ( update?$hosts )
		{
		# ZAM cannot add a set to a field.
		local hosts = tally$hosts;
		local ports = tally$ports;

		hosts += update$hosts;
		ports += update$ports;
		}

	if ( update?$example )
		keep_example(tally, update$example);
	}

function merge_copy(tally: Muster::Tally, update: Update)
	{
	tally$is_reported = tally$is_reported || update$is_reported;
	tally$counts_unsure = tally$counts_unsure || update?$counts_unsure;

	if ( update?$alarm && ( ! tally?$alarm || update$alarm$ts < tally$alarm$ts ) )
		tally$alarm = update$alarm;

	if ( update?$memo )
		tally$memo = max_count(tally$memo, update$memo);

	if ( update?$keep )
		tally$keep = max_interval(tally$keep, update$keep);
	}

function merge(tally: Muster::Tally, update: Update)
	{
	if ( update?$is_reported )
		{
		# The source has come back after that incident had closed.
		update$is_reported = update$is_reported && tally$first - update$last <=
		    Muster::incident_idle_timeout;
		merge_copy(tally, update);
		}

	if ( |update$failures| > 0 || update?$hosts || update?$is_reported )
		note_failing(tally, update$src, update$last);

	if ( tally$failed + tally$unsure == 0 )
		tally$shares = tally$succeeded > 0 && tally?$shares ? tally$shares : table();

	if ( update$first < tally$born )
		tally$first = tally$born = update$first;

	merge_items(tally, update);
	merge_shares(tally, update$shares);
	shelve(tally);
	}
