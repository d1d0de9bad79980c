##! A table of small values that any script on the manager can keep across restarts.
##! With no store, it lasts as long as the process.

@load ./commits

module Muster::State;

export {
	## Keeps a value that :zeek:see:`to_json` can express.
	##
	## key: Begin it with your module's name and a slash.
	##
	## Returns: False if the table is full.
	global put: function(key: string, value: any, lifetime: interval): bool;

	## Reads a kept value. It has the last run's from :zeek:see:`zeek_init` at priority 100 on.
	##
	## t: The value's type.
	##
	## Returns: Not *valid* if there is no such value.
	global get: function(key: string, t: any): from_json_result;

	## Returns: A kept value, or *fallback* if there is none.
	global get_or: function(key: string, t: any, fallback: any): any;

	## Returns: The values whose keys begin so, by the rest of their keys and in order. Like
	##          *keys*, it is for start-up.
	global get_all: function(prefix: string, t: any): table[string] of any;

	## Forgets a value.
	global erase: function(key: string);

	## Returns: The keys that begin so, in order. It looks at every key, so call it
	##          at start-up only.
	global keys: function(prefix: string): vector of string;

	## Returns: How full the table is, from 0 to 1.
	global fullness: function(): double;

	const max_entries = 500000;
	const max_entry_bytes = 128 * 1024 * 1024;
}

type Entry: record {
	key: string;
	# Empty if it was erased.
	json: string &default="";
	until: time &default=Muster::Runtime::time_zero;
};

redef record Commit += {
	entries: vector of Entry &optional;
};

global entries: table[string] of Entry;
global entry_bytes = 0;
global unsaved: set[string];

# Of those that the cap lists.
global to_rewrite = 0;

function is_live(entry: Entry): bool
	{
	return entry$json != "" && entry$until > Muster::Runtime::timestamp();
	}

function worth_of(entry: any): double
	{
	return is_live(entry as Entry) ? 1.0 : 0.0;
	}

function forget(listed: any)
	{
	local entry = listed as Entry;

	if ( entry$json == "" )
		return;

	entry_bytes -= |entry$key| + |entry$json|;
	entry$json = "";
	delete entries[entry$key];
	}

# A full table refuses new values instead. The store needs no word of those that expire.
global cap = Muster::Runtime::new_cap(Muster::Runtime::Cap(
    $name="state_entries", $worth=worth_of, $drop=forget, $is_full=function(): bool
	{
	return F;
	}));

function keep(entry: Entry)
	{
	if ( entry$key in entries )
		{
		local kept = entries[entry$key];

		entry_bytes = entry_bytes + |entry$json| - |kept$json|;
		kept$json = entry$json;
		kept$until = entry$until;
		return;
		}

	entries[entry$key] = entry;
	entry_bytes += |entry$key| + |entry$json|;
	Muster::Runtime::add_entry(cap, entry);
	}

function put(key: string, value: any, lifetime: interval): bool
	{
	local json = to_json(value);
	local is_new = key !in entries;

	# A full table still lets a counter gain its digits.
	local grows = is_new || |json| > max_count(|entries[key]$json|, 20);

	if ( ( is_new && |entries| >= max_entries )
	    || ( grows && entry_bytes + |json| > max_entry_bytes ) )
		{
		Muster::Runtime::evictions["state_entries"] += 1;
		return F;
		}

	keep(Entry($key=key, $json=json,
	    $until=Muster::Runtime::timestamp() + lifetime));
	add unsaved[key];
	return T;
	}

function fullness(): double
	{
	local number: double = |entries|;

	return max_double(number / max_entries, 1.0 * entry_bytes / max_entry_bytes);
	}

function get(key: string, t: any): from_json_result
	{
	if ( key !in entries || ! is_live(entries[key]) )
		return from_json_result($valid=F);

	return from_json(entries[key]$json, t);
	}

function get_or(key: string, t: any, fallback: any): any
	{
	local kept = get(key, t);

	return kept$valid ? kept$v : fallback;
	}

function get_all(prefix: string, t: any): table[string] of any
	{
	local values: table[string] of any = table() &ordered;

	for ( _, key in keys(prefix) )
		{
		local kept = get(key, t);

		if ( kept$valid )
			values[key[|prefix| :]] = kept$v;
		}

	return values;
	}

function erase(key: string)
	{
	if ( key !in entries )
		return;

	forget(entries[key]);
	add unsaved[key];
	}

function keys(prefix: string): vector of string
	{
	local found: vector of string = vector();

	for ( key, entry in entries )
		if ( starts_with(key, prefix) && is_live(entry) )
			found += key;

	return sort(found, strcmp);
	}

# After the tables that use this one.
hook saving(changes: Commit) &priority=-5
	{
	local room = rewrite_step + |unsaved|;

	to_rewrite = min_count(to_rewrite, |cap$entries|);

	while ( to_rewrite > 0 && room > 0 )
		{
		local entry = cap$entries[--to_rewrite] as Entry;

		room -= min_count(room, 1 + |entry$json| / 1000);

		if ( entry$json != "" )
			add unsaved[entry$key];
		}

	if ( is_kept && |unsaved| > 0 )
		{
		changes$entries = vector();

		for ( key in unsaved )
			{
			changes$entries += key in entries ? entries[key] : Entry($key=key);
			changes$size += 1 + |changes$entries[-1]$json| / 1000;
			}
		}

	clear_table(unsaved);
	}

hook rewriting()
	{
	to_rewrite = |cap$entries|;
	}

hook rewritten()
	{
	if ( to_rewrite > 0 )
		break;
	}

global stored: table[string] of Entry;

hook restoring(changes: Commit)
	{
	if ( changes?$entries )
		for ( _, entry in changes$entries )
			stored[entry$key] = entry;
	}

hook restored() &priority=100
	{
	for ( key, entry in stored )
		if ( key !in entries && is_live(entry) )
			keep(entry);

	stored = table();
	}
