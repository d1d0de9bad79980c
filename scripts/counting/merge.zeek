##! On proxies: merges an update into a tally. That can be done any number of times and in
##! any order: items are united, and each sender's totals only grow.

@load ./updates

module Muster::Counting;

const max_shares = 1000;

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

	if ( update?$example && ( update$last >= tally$last || ! tally?$example ) )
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
