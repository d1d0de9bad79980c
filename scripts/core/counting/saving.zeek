##! On the manager: keeps the proxies' copies, for a proxy that takes over and for the next run.

@load ./state

module Muster::Counting;

# Runs once in zeek_init, before the copies are read.
global restoring: hook();

const tally_prefix = "Muster/tallies/";
const service_prefix = "Muster/scans/service/";
const sample_key = "Muster/scans/sample";

# Those that have expired go when they are next read.
global saved_keys: set[string];

# Anyone can add sources, and they must leave room in the store for blocks.
function put(key: string, value: any, lifetime: interval)
	{
	if ( key !in saved_keys && Muster::State::fullness() > 0.75 )
		Muster::Runtime::evictions["count_copies"] += 1;
	else if ( Muster::State::put(key, value, lifetime) )
		add saved_keys[key];
	}

# A copy is kept under its proxy's name, so that one which stands in does not overwrite it.
hook reached_manager(batch: Batch, proxy: string)
	{
	for ( _, each in batch$copies )
		put(cat(tally_prefix, batch$name, "/", each$key, "/", proxy), each$json,
		    each$lifetime);

	for ( _, service in batch$services )
		put(cat(service_prefix, service$host, "/", service$p), service,
		    Muster::learned_service_timeout);

	if ( batch?$sample )
		Muster::State::put(sample_key, batch$sample, Muster::learned_service_timeout);
	}

function keep_tally(tally: Muster::Tally, proxy: string)
	{
	put(cat(tally_prefix, tally$name, "/", tally$key, "/", proxy), to_json(tally),
	    tally$keep);
	}

# The sample is sent last, so that no proxy trusts a part of the services.
function keys_to_send(): vector of string
	{
	local keys = saved_keys as vector of string;

	keys += sample_key;
	return keys;
	}

function send_saved(keys: vector of string)
	{
	local batches: table[string] of Batch &default_insert=function(name: string): Batch
		{
		return Batch($name=name, $is_resent=T);
		};

	for ( _, key in keys )
		{
		local parts = split_string(key, /\//);
		local kept = key == sample_key ? Muster::State::get(key, Sample) : parts[1] ==
		    "tallies" ? Muster::State::get(key, string) :
		    Muster::State::get(key, Service);

		if ( ! kept$valid )
			delete saved_keys[key];
		else if ( key == sample_key )
			batches[""]$sample = kept$v as Sample;
		else if ( parts[1] == "tallies" )
			batches[parts[2]]$copies += Copy($key=to_addr(parts[3]),
			    $json=kept$v as string);
		else
			batches[""]$services += kept$v as Service;
		}

	for ( _, batch in batches )
		hook to_proxies(batch);
	}

# After the counters have been registered.
event zeek_init() &priority=-10
	{
	for ( _, prefix in vector(tally_prefix, service_prefix) )
		saved_keys += Muster::State::keys(prefix) as set[string];

	hook restoring();

	if ( ! Muster::Runtime::has_proxies )
		send_saved(keys_to_send());
	}
