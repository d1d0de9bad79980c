##! On the manager: the commits, in SQLite.
##!
##! Zeek's Storage framework cannot list keys or group writes. So each commit is one
##! value under the next number, and a head says where the numbers start. When most
##! of the commits are outdated, all entries are saved afresh and the head moves on.

@load base/frameworks/storage/sync
@load policy/frameworks/storage/backend/sqlite
@load ./commits
@load ./check

module Muster::State;

export {
	## Runs once for each kind of fault. Its handler raises the notice.
	global failed: event(problem: string);
}

type Head: record {
	format: count;
	# The first commit to restore, and the first that may not be erased yet.
	first: count &default=1;
	oldest: count &default=1;
	# The size of the last rewrite.
	live_size: count &default=0;
};

# The head is the value under 0, since a store has only one type of value.
redef record Commit += {
	head: Head &optional;
};

const format = 1;
const retry_interval = 1min;

# Commits may add half of the live entries, or this many, before a rewrite.
const least_slack = 50000;

global backend: opaque of Storage::BackendHandle;
global path = "";
global is_open = F;
global head = Head($format=format);
global next_commit = 1;
global stored_size = 0;

# The first commit of the rewrite that is under way, or 0, and the size before it.
global rewrite_start = 0;
global size_before_rewrite = 0;

global retry_at = Muster::Runtime::time_zero;
global problems_told: set[string];

const problems = table(["damaged"] = "is damaged, so incidents and blocks are forgotten. It is kept with .damaged in its name, and a new one is begun", [
    "locked"] = "is locked by another process; end that process. Until then a restart forgets what is new", [
    "newer"] = "is from a newer Muster; upgrade again, or move the file away and restart. Until then nothing is kept", [
    "unwritable"] = "cannot be written; check its directory's permissions and the disk's free space. Until then a restart forgets what is new");

# An open store stays open, since Zeek can crash in closing one that fails.
function give_up(problem: string)
	{
	if ( problem !in problems_told )
		event Muster::State::failed(fmt("%s %s", path, problems[problem]));

	add problems_told[problem];
	is_kept = F;
	retry_at = problem == "newer" ? Muster::Runtime::time_zero : current_time() +
	    retry_interval;
	}

function write_value(number: count, value: Commit): bool
	{
	local deadline = current_time() + 1sec;
	local result = Storage::Sync::put(backend, Storage::PutArgs($key=number,
	    $value=value));

	# Zeek's own expiry thread locks the table for a moment, and SQLite does not wait for that.
	while ( result$code == Storage::TIMEOUT && current_time() < deadline )
		{
		sleep(10msec);
		result = Storage::Sync::put(backend, Storage::PutArgs($key=number,
		    $value=value));
		}

	if ( result$code != Storage::SUCCESS )
		give_up(result$code == Storage::TIMEOUT ? "locked" : "unwritable");

	return is_kept;
	}

function start_rewrite()
	{
	rewrite_start = next_commit;
	size_before_rewrite = stored_size;
	hook rewriting();
	}

function finish_rewrite()
	{
	stored_size -= size_before_rewrite;
	head$first = rewrite_start;
	head$live_size = stored_size;
	rewrite_start = 0;
	write_value(0, Commit($head=head));
	}

# A few at a time, since each takes a write.
function erase_outdated()
	{
	local stop = min_count(head$first, head$oldest + 200);

	while ( head$oldest < stop
	    && Storage::Sync::erase(backend, head$oldest)$code == Storage::SUCCESS )
		++head$oldest;

	write_value(0, Commit($head=head));
	}

hook write_commit(changes: Commit)
	{
	if ( ! is_kept )
		return;

	if ( changes$size > 0 )
		{
		if ( ! write_value(next_commit, changes) )
			return;

		++next_commit;
		stored_size += changes$size + 1;
		}

	if ( rewrite_start > 0 )
		{
		if ( hook rewritten() )
			finish_rewrite();
		}
	else if ( head$oldest < head$first )
		erase_outdated();
	else if ( stored_size > head$live_size + max_count(head$live_size / 2,
	    least_slack) )
		start_rewrite();
	}

# False if a commit cannot be read.
function read_commits(restore: bool): bool
	{
	local result = Storage::Sync::get(backend, 0);

	head = result$code == Storage::SUCCESS && ( result$value as Commit )?$head ? (
	    result$value as Commit )$head : Head($format=format);
	next_commit = head$first;
	stored_size = 0;
	result = Storage::Sync::get(backend, next_commit);

	while ( result$code == Storage::SUCCESS )
		{
		local changes = result$value as Commit;

		if ( restore )
			hook restoring(changes);

		stored_size += changes$size + 1;
		result = Storage::Sync::get(backend, ++next_commit);
		}

	return result$code == Storage::KEY_NOT_FOUND;
	}

# Returns what check_store does.
function open_store(restore: bool): string
	{
	local found = check_store(path, format);

	if ( found != "sound" )
		return found;

	local options = Storage::Backend::SQLite::Options($database_path=path,
	    $table_name="commits", $busy_timeout=200msec);
	local result = Storage::Sync::open_backend(Storage::STORAGE_BACKEND_SQLITE,
	    Storage::BackendOptions($sqlite=options), count, Commit);

	if ( result$code != Storage::SUCCESS )
		return "unwritable";

	backend = result$value;
	is_open = read_commits(restore);

	if ( ! is_open )
		Storage::Sync::close_backend(backend);

	return is_open ? "sound" : "damaged";
	}

# Only at start-up is the store ahead of the tables. Later it must catch up with them.
function start_keeping(at_start: bool)
	{
	local found = is_open ? "sound" : open_store(at_start);

	if ( found == "damaged" )
		{
		give_up(found);
		set_aside(path);
		at_start = F;
		found = open_store(F);
		}

	if ( found != "sound" )
		{
		give_up(found);
		return;
		}

	is_kept = T;
	retry_at = Muster::Runtime::time_zero;

	if ( write_value(0, Commit($head=head)) && ! at_start )
		start_rewrite();
	}

hook Muster::Runtime::each_second()
	{
	if ( retry_at > Muster::Runtime::time_zero
	    && current_time() >= retry_at
	    && ! zeek_is_terminating() )
		start_keeping(F);
	}

event zeek_init() &priority=500
	{
	path = Muster::state_dir + "/muster.sqlite";

	if ( Muster::state_dir != "" )
		start_keeping(T);

	hook restored();
	}

hook Muster::Runtime::stop_link()
	{
	if ( is_kept )
		Storage::Sync::close_backend(backend);

	is_kept = F;
	}
