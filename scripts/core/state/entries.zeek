##! A table of small values that any script on the manager can keep across restarts.
##! With no store, it lasts as long as the process.

@load ./main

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

	## Runs on the manager at start-up, when the last run's values are there. If the store
	## opens only later it runs again, and what is in memory must stay.
	global restored: hook();

	## True while changes reach the store.
	global is_kept = F;

	## A value as it is stored.
	type Entry: record {
		key: string;
		## Empty if it was erased.
		json: string &default="";
		until: time &default=Muster::Runtime::time_zero;
	};
}

# Each incident that the site allows adds room for one more value, of a kilobyte.
const max_entries = 400000;
const max_entry_bytes = 128 * 1024 * 1024;

global entries: table[string] of Entry;
global entry_bytes = 0;
global unsaved: set[string];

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

function keep(key: string, json: string, until: time)
	{
	if ( key !in entries )
		{
		Muster::Runtime::add_entry(cap, entries[key] = Entry($key=key));
		entry_bytes += |key|;
		}

	local entry = entries[key];

	entry_bytes = entry_bytes + |json| - |entry$json|;
	entry$json = json;
	entry$until = until;
	}

function fullness(): double
	{
	local room: double = Muster::max_incidents;
	local number = |entries|;

	return max_double(number / ( max_entries + room ), entry_bytes / (
	    max_entry_bytes + 1000 * room ));
	}

function put(key: string, value: any, lifetime: interval): bool
	{
	local json = to_json(value);

	# A full table still lets a counter gain its digits.
	if ( ( key !in entries || |json| > max_count(|entries[key]$json|, 20) )
	    && fullness() >= 1 )
		{
		Muster::Runtime::evictions["state_entries"] += 1;
		return F;
		}

	keep(key, json, Muster::Runtime::timestamp() + lifetime);
	add unsaved[key];
	return T;
	}

function get(key: string, t: any): from_json_result
	{
	return key in entries && is_live(entries[key]) ? from_json(entries[key]$json, t) :
	    from_json_result($valid=F);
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
