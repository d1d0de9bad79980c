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
	## Runs every second while the store cannot be used, and once if it was damaged.
	global failing: hook(kind: string, problem: string);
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

const format = 2;
const retry_interval = 15sec;

# Commits may add half of the live entries, or this many, before a rewrite.
const least_slack = 50000;

global backend: opaque of Storage::BackendHandle;

# A second database, which SQLite keeps locked for as long as this process lives.
global lock: opaque of Storage::BackendHandle;

global path = "";
global is_open = F;
global head = Head($format=format);
global next_commit = 1;
global stored_size = 0;

# The first commit of the rewrite that is under way, or 0, and the size before it.
global rewrite_start = 0;
global size_before_rewrite = 0;

global retry_at = Muster::Runtime::time_zero;

# Empty while there is none.
global fault = "";

const problems = table(["damaged"] = "is damaged, so incidents and blocks are forgotten. It is kept with .damaged in its name, and a new one is begun", [
    "locked"] = "is locked by another process; end that, or give it a Muster::state_dir of its own. Until then a restart forgets what is new", [
    "newer"] = "is from a newer Muster; upgrade again, or move the file away and restart. Until then nothing is kept", [
    "unwritable"] = "cannot be written; check its directory's permissions and the disk's free space. Until then a restart forgets what is new");

event Muster::State::failed(kind: string)
	{
	hook failing(kind, fmt("%s %s", path, problems[kind]));
	}

# An open store stays open, since Zeek can crash in closing one that fails.
function give_up(kind: string)
	{
	event failed(kind);
	fault = kind;
	is_kept = F;
	retry_at = current_time() + retry_interval;
	}

function write_value(number: count, value: Commit): bool
	{
	local deadline = current_time() + 1sec;
	local result = Storage::OperationResult($code=Storage::TIMEOUT);

	# Zeek's own expiry thread locks the table for a moment, and SQLite does not wait for that.
	while ( result$code == Storage::TIMEOUT && current_time() < deadline )
		result = Storage::Sync::put(backend, Storage::PutArgs($key=number,
		    $value=value));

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
function read_commits(): bool
	{
	local result = Storage::Sync::get(backend, 0);

	head = result$code == Storage::SUCCESS && ( result$value as Commit )?$head ? (
	    result$value as Commit )$head : Head($format=format);
	head$format = format;
	next_commit = head$first;
	stored_size = 0;
	result = Storage::Sync::get(backend, next_commit);

	while ( result$code == Storage::SUCCESS )
		{
		local changes = result$value as Commit;

		hook restoring(changes);
		stored_size += changes$size + 1;
		result = Storage::Sync::get(backend, ++next_commit);
		}

	return result$code == Storage::KEY_NOT_FOUND;
	}

function open_database(file_name: string, is_exclusive: bool)
    : Storage::OperationResult
	{
	local options = Storage::Backend::SQLite::Options($database_path=file_name,
	    $table_name="commits", $busy_timeout=200msec);

	if ( is_exclusive )
		options$pragma_commands = table(["locking_mode"] = "exclusive");

	return Storage::Sync::open_backend(Storage::STORAGE_BACKEND_SQLITE,
	    Storage::BackendOptions($sqlite=options), count, Commit);
	}

# Returns the fault, if any.
function open_store(): string
	{
	local result = open_database(path + ".lock", T);

	if ( result$code != Storage::SUCCESS )
		return "locked";

	lock = result$value;
	result = open_database(path, F);

	if ( result$code == Storage::SUCCESS )
		{
		backend = result$value;
		is_open = read_commits();

		if ( is_open )
			return "";

		Storage::Sync::close_backend(backend);
		}

	Storage::Sync::close_backend(lock);
	return result$code == Storage::SUCCESS ? "damaged" : "unwritable";
	}

function start_keeping()
	{
	# It tells who has attacked what, which is no business of the host's other users.
	piped_exec(fmt("chmod go= %s* 2>/dev/null; true", safe_shell_quote(path)), "");
	is_kept = T;
	fault = "";
	write_value(0, Commit($head=head));
	}

# *found* is what the check has printed.
function try_store(found: string)
	{
	found = found == "sound" ? open_store() : found;

	if ( found == "damaged" )
		{
		event failed(found);
		set_aside(path);
		found = open_store();
		}

	if ( found == "" )
		start_keeping();
	else
		give_up(found);
	}

# What the store holds joins what has happened since the start, and then all is saved afresh.
function check_again()
	{
	local command = Exec::Command($cmd="sh", $stdin=check_command(path,
	    format) + "exit 0\n");

	retry_at = current_time() + 2min;

	when [command] ( local result = Exec::run(command) )
		{
		if ( zeek_is_terminating() || is_open )
			return;

		try_store(result?$stdout ? result$stdout[0] : "unwritable");

		if ( is_open )
			{
			hook restored();
			start_rewrite();
			}
		}
	}

hook Muster::Runtime::each_second()
	{
	if ( fault == "" || zeek_is_terminating() )
		return;

	event failed(fault);

	# A Zeek that reads a file must not take the store from a sensor that is restarting.
	if ( current_time() < retry_at || reading_traces() )
		return;

	if ( is_open )
		{
		start_keeping();
		start_rewrite();
		}
	else
		check_again();
	}

event zeek_init() &priority=500
	{
	path = Muster::state_dir + "/muster.sqlite";

	if ( Muster::state_dir != "" && ! Muster::Runtime::is_guest() )
		try_store(check_store(path, format));

	hook restored();
	}

hook Muster::Runtime::stop_link()
	{
	if ( is_kept )
		{
		Storage::Sync::close_backend(backend);
		unlink(path + ".lock");
		unlink(path + ".lock-wal");
		Storage::Sync::close_backend(lock);
		}

	is_kept = F;
	}
