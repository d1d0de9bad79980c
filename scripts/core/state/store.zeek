##! On the manager: writes the changed values to SQLite.
##!
##! Zeek's Storage framework cannot list keys or group writes. So each commit is one
##! value under the next number, and a head says where the numbers start. When most
##! of the commits are outdated, all entries are saved afresh and the head moves on.

@load base/frameworks/storage/sync
@load ./entries

module Muster::State;

export {
	## Saves what has changed, whole or not at all. Muster calls it four times a second.
	## Call it only where all tables agree, and so never from Muster's hooks.
	global commit: function();

	## Runs before each commit, for a table that puts its changes only then.
	global saving: hook();

	## Runs after each commit, even if nothing is kept.
	global saved: hook();

	## Where the commits begin.
	type Head: record {
		format: count &default=2;
		## The first commit to restore, and the first that may not be erased yet.
		first: count &default=1;
		oldest: count &default=1;
		## The size of the last rewrite.
		live_size: count &default=0;
	};

	## What has changed since the last commit.
	type Commit: record {
		entries: vector of Entry &default=vector();
		## About the number of entries, which is what restoring it costs.
		size: count &default=0;
		## The head is the value under 0, since a store has only one type of value.
		head: Head &optional;
	};
}

# Commits may add half of the live entries, or this many, before a rewrite.
const least_slack = 50000;

# Entries that one commit rewrites, and one more for each that has changed. Else a busy
# manager that often restarts would never finish a rewrite.
const rewrite_step = 500;

global backend: opaque of Storage::BackendHandle;
global head = Head();
global next_commit = 1;
global stored_size = 0;

# Of the rewrite that is under way: its first commit or 0, the size before it, and its entries left.
global rewrite_start = 0;
global size_before_rewrite = 0;
global to_rewrite = 0;

# Why the store cannot be used, or "".
global fault = "";

function write_value(number: count, value: Commit): bool
	{
	local deadline = current_time() + 1sec;
	local code = Storage::TIMEOUT;

	# Zeek's own expiry thread locks the table for a moment, and SQLite does not wait for that.
	while ( code == Storage::TIMEOUT && current_time() < deadline )
		code = Storage::Sync::put(backend, Storage::PutArgs($key=number,
		    $value=value))$code;

	is_kept = code == Storage::SUCCESS;
	fault = is_kept ? "" : code == Storage::TIMEOUT ? "locked" : "unwritable";
	return is_kept;
	}

function start_rewrite()
	{
	rewrite_start = next_commit;
	size_before_rewrite = stored_size;
	to_rewrite = |cap$entries|;
	}

function gather_changes(): Commit
	{
	local changes = Commit();
	local room = +0 + rewrite_step + |unsaved|;

	while ( ( to_rewrite = min_count(to_rewrite, |cap$entries|) ) > 0
	    && room > 0 )
		{
		local entry = cap$entries[--to_rewrite] as Entry;

		room -= 1 + |entry$json| / 1000;
		add unsaved[entry$key];
		}

	for ( key in unsaved )
		{
		changes$entries += key in entries ? entries[key] : Entry($key=key);
		changes$size += 1 + |changes$entries[-1]$json| / 1000;
		}

	return changes;
	}

# Outdated commits go a few at a time, since each takes a write.
function move_head()
	{
	if ( rewrite_start > 0 )
		{
		stored_size -= size_before_rewrite;
		head = Head($first=rewrite_start, $oldest=head$oldest,
		    $live_size=stored_size);
		rewrite_start = 0;
		}
	else
		{
		local stop = min_count(head$first, head$oldest + 200);

		while ( head$oldest < stop
		    && Storage::Sync::erase(backend, head$oldest)$code == Storage::SUCCESS )
			++head$oldest;
		}

	write_value(0, Commit($head=head));
	}

function write_changes()
	{
	local changes = gather_changes();

	if ( changes$size > 0 && write_value(next_commit, changes) )
		{
		++next_commit;
		stored_size += changes$size + 1;
		}

	if ( is_kept
	    && ( rewrite_start > 0 ? to_rewrite == 0 : head$oldest < head$first ) )
		move_head();
	else if ( rewrite_start == 0
	    && stored_size > head$live_size + max_count(head$live_size / 2, least_slack) )
		start_rewrite();
	}

function commit()
	{
	hook saving();

	if ( is_kept )
		write_changes();

	clear_table(unsaved);
	hook saved();
	}

hook Muster::Runtime::flush()
	{
	if ( |unsaved| > 0 || Muster::Runtime::clustered || Muster::state_dir != "" )
		commit();
	}

hook Muster::Runtime::stop_delivery() &priority=5
	{
	commit();
	}

# The loss check has had its say by now.
hook Muster::Runtime::stop_delivery() &priority=-10
	{
	commit();
	}
