##! On the manager: keeps a copy of what the proxies have learned, for their next run.

@load ../state
@load ./messages

module Muster::Scans;

const sample_key = "Muster/scans/sample";
const service_prefix = "Muster/scans/service/";
const history_prefix = "Muster/scans/history/";

hook update_arrived(proxy: string, update: Update)
	{
	# Without a store, only a proxy that restarts alone has a use for it.
	if ( ! Muster::Runtime::has_proxies && Muster::state_dir == "" )
		return;

	if ( update$learned?$sample )
		Muster::State::put(sample_key, update$learned$sample,
		    Muster::learned_service_timeout);

	for ( _, service in update$learned$services )
		Muster::State::put(cat(service_prefix, service$host, "/", service$p), service,
		    Muster::learned_service_timeout);

	for ( _, history in update$histories )
		{
		# With the proxy's name, so that one which stands in does not overwrite it.
		local key = cat(history_prefix, history$key, "/", proxy);

		if ( |history$probes| > 0 || history?$reported )
			Muster::State::put(key, history, Muster::slow_scan_timeout);
		else
			Muster::State::erase(key);
		}
	}

function with_room(updates: vector of Update): Update
	{
	if ( |updates[-1]$learned$services| + |updates[-1]$histories| >= batch_size )
		updates += Update();

	return updates[-1];
	}

# The sample comes last, so that no proxy trusts a part of the services.
function saved_updates(proxy: string): vector of Update
	{
	local updates = vector(Update());
	local owners = bucket_owners(Muster::Runtime::proxies);
	local kept: from_json_result;

	for ( _, key in Muster::State::keys(service_prefix) )
		{
		kept = Muster::State::get(key, Service);

		if ( kept$valid )
			with_room(updates)$learned$services += kept$v as Service;
		}

	for ( _, key in Muster::State::keys(history_prefix) )
		{
		kept = Muster::State::get(key, History);

		if ( kept$valid
		    && owners[fnv1a32(( kept$v as History )$key) % buckets] == proxy )
			with_room(updates)$histories += kept$v as History;
		}

	kept = Muster::State::get(sample_key, Sample);

	if ( kept$valid )
		updates[-1]$learned$sample = kept$v as Sample;

	return updates;
	}

@if ( ! Muster::Runtime::has_proxies )
event zeek_init()
	{
	for ( _, update in saved_updates(Muster::Runtime::this_node) )
		hook update_restored(update);
	}
@endif
