##! On the manager: keeps a copy of what the proxies hold, for a proxy that takes over and
##! for the next run.

@load ./updates

module Muster::Counting;

const tally_prefix = "Muster/counts/";

# The keys of the tallies and services. Any that have expired go when they are next read.
global saved_keys: set[string];

function service_prefix(name: string): string
	{
	return cat("Muster/", name, "/service/");
	}

function sample_key(name: string): string
	{
	return cat("Muster/", name, "/sample");
	}

# Anyone can add sources, and they must leave room in the store for blocks.
function put(key: string, value: any, lifetime: interval)
	{
	if ( key !in saved_keys && Muster::State::fullness() > 0.75 )
		Muster::Runtime::evictions["count_copies"] += 1;
	else if ( Muster::State::put(key, value, lifetime) )
		add saved_keys[key];
	}

# Under the proxy's name, so that one which stands in does not overwrite it.
function save_copy(update: Update, proxy: string)
	{
	local key = cat(tally_prefix, update$name, "/", Muster::Runtime::source_key(
	    update$src), "/", proxy);

	if ( |update$shares| > 0 )
		put(key, update, update$keep);
	else
		{
		Muster::State::erase(key);
		delete saved_keys[key];
		}
	}

function Muster::restore_tally(name: string, tally: Muster::Tally,
    keep: interval)
	{
	tally$owner = decided[name]$place;
	tally$active = tally$last;
	tally$keep = keep;
	save_copy(copy_of(tally), tally$id);
	}

hook reached_manager(batch: Batch, proxy: string)
	{
	local done = 0;

	# ZAM warns of a for loop around a hook that has no handler.
	while ( done < |batch$sightings| )
		{
		local named = batch$sightings[++done - 1];

		hook Muster::sighting_received(named$name, named$sighting);
		}

	if ( ! keeps_copies() )
		return;

	for ( _, update in batch$copies )
		save_copy(update, proxy);

	for ( _, learned in batch$learned_copies )
		{
		local lifetime = decided[learned$name]$counter$service_timeout;

		Muster::State::put(sample_key(learned$name), learned$sample, lifetime);

		for ( _, service in learned$services )
			put(cat(service_prefix(learned$name), service$host, "/", service$p), service,
			    lifetime);
		}
	}

# The samples come last, so that no proxy trusts a part of the services.
function keys_to_restore(): vector of string
	{
	local keys = saved_keys as vector of string;

	for ( name in decided )
		keys += sample_key(name);

	return keys;
	}

function read_copy(key: string): Batch
	{
	local is_tally = starts_with(key, tally_prefix);
	local is_sample = ! is_tally && ends_with(key, "/sample");
	local kept = is_tally ? Muster::State::get(key, Update) : is_sample ?
	    Muster::State::get(key, Sample) : Muster::State::get(key, Service);

	if ( ! kept$valid )
		{
		delete saved_keys[key];
		return Batch();
		}

	if ( is_tally )
		return Batch($updates=vector(kept$v as Update));

	local learned = Learned($name=split_string(key, /\//)[1], $is_copy=T);

	if ( is_sample )
		learned$sample = kept$v as Sample;
	else
		learned$services += kept$v as Service;

	return Batch($learned=vector(learned));
	}

# An incident whose tally was not stored goes on counting from what it has.
function resume_incidents()
	{
	local stored: set[string];

	for ( key in saved_keys )
		add stored[sub(key, /\/[^\/]*$/, "")];

	for ( _, info in Muster::Incidents::open_incidents([::]/0) )
		{
		local name = Muster::Runtime::detector_of[info$note];

		if ( name in decided
		    && cat(tally_prefix, name, "/", Muster::Runtime::source_key(info$src)) !in stored )
			Muster::restore_tally(name, Muster::Tally($src=info$src, $first=info$last,
			    $last=info$last, $is_reported=T,
			    $failed=info$probes),
			    Muster::incident_idle_timeout);
		}
	}

# After the counters have been registered.
event zeek_init() &priority=-50
	{
	for ( name in decided )
		for ( _, prefix in vector(cat(tally_prefix, name, "/"), service_prefix(
		    name)) )
			for ( _, key in Muster::State::keys(prefix) )
				add saved_keys[key];

	resume_incidents();

	if ( ! Muster::Runtime::has_proxies )
		for ( _, key in keys_to_restore() )
			hook reached_proxy(read_copy(key));
	}
