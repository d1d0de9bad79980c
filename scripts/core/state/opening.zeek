##! On the manager: opens the store, reads it, and tries again while it cannot be used.

@load policy/frameworks/storage/backend/sqlite
@load ./store

module Muster::State;

export {
	## Runs every second while the store cannot be used, and once if it was damaged.
	global failing: hook(kind: string, problem: string);

	## Runs for each commit that is read, and may add to its entries.
	global migrating: hook(changes: Commit);
}

const retry_interval = 15sec;

const problems: table[string] of string = {
	["damaged"] = "is damaged, so incidents and blocks are forgotten. It is kept with .damaged in its name, and a new one is begun",
	["locked"] = "is locked by another process; end that, or give it a Muster::state_dir of its own. Until then a restart forgets what is new",
	["newer"] = "is from a newer Muster; upgrade again, or move the file away and restart. Until then nothing is kept",
	["unwritable"] = "cannot be written; check its directory's permissions and the disk's free space. Until then a restart forgets what is new",
	["unchecked"] = "cannot be checked; the manager needs python3, 3.9 or later, on its PATH. Until then nothing is kept",
};

# A second database, which SQLite keeps locked for as long as this process lives.
global lock: opaque of Storage::BackendHandle;

global path = "";
global is_open = F;
global tried_at = current_time();

event Muster::State::failed(kind: string)
	{
	hook failing(kind, fmt("%s %s", path, problems[kind]));
	}

# Opening a bad store can crash Zeek, so a helper goes first. A script cannot read a
# command's output at once, but it can see a file appear.
function check_store(wait: interval): string
	{
	local answer = fmt("muster-store.%d.", getpid());

	piped_exec(fmt("touch %s$(python3 %s %s %d %f 2>/dev/null)", answer,
	    safe_shell_quote(@DIR
	    + "/check_store.py"), safe_shell_quote(path), Head()$format, wait), "");

	for ( found in table_keys(problems) as set[string] | set("sound", "") )
		if ( file_size(answer + found) >= 0
		    && unlink(answer + found)
		    && found != "" )
			return found;

	return "unchecked";
	}

# What has been put since the start stays as it is.
function read_commits()
	{
	local stored: table[string] of Entry;
	local result = Storage::Sync::get(backend, 0);

	if ( result$code == Storage::SUCCESS )
		head = ( result$value as Commit )$head;

	head$format = Head()$format;
	next_commit = head$first;

	while ( ( result = Storage::Sync::get(backend, next_commit) )$code ==
	    Storage::SUCCESS )
		{
		local changes = result$value as Commit;

		hook migrating(changes);
		stored_size += changes$size + 1;
		++next_commit;

		for ( _, entry in changes$entries )
			stored[entry$key] = entry;
		}

	for ( key, entry in stored )
		if ( key !in entries && is_live(entry) )
			keep(key, entry$json, entry$until);
	}

function open_database(suffix: string, pragmas: table[string] of string)
    : Storage::OperationResult
	{
	return Storage::Sync::open_backend(Storage::STORAGE_BACKEND_SQLITE,
	    Storage::BackendOptions($sqlite=Storage::Backend::SQLite::Options(
	    $database_path=path + suffix, $table_name="commits",
	    $busy_timeout=200msec, $pragma_commands=pragmas)), count, Commit);
	}

# An open store stays open whatever happens, since Zeek can crash in closing one that fails.
function open_store(wait: interval)
	{
	fault = check_store(wait);

	if ( fault == "damaged" )
		event failed(fault);
	else if ( fault != "sound" )
		return;

	local locked = open_database(".lock", table(["locking_mode"] = "exclusive"));
	local opened = locked$code == Storage::SUCCESS ? open_database("", table([
	    "journal_mode"] = "WAL", ["synchronous"] = "normal")) : locked;

	fault = locked$code == Storage::SUCCESS ? "unwritable" : "locked";
	is_open = opened$code == Storage::SUCCESS;

	if ( is_open )
		{
		lock = locked$value;
		backend = opened$value;
		read_commits();
		write_value(0, Commit($head=head));
		}
	else if ( locked$code == Storage::SUCCESS )
		Storage::Sync::close_backend(locked$value);
	}

event zeek_init() &priority=1000
	{
	path = Muster::state_dir + "/muster.sqlite";

	if ( Muster::state_dir != "" && ! Muster::Runtime::is_guest() )
		open_store(1sec);
	}

event zeek_init() &priority=100
	{
	hook restored();
	}

# What the store holds joins what has happened since the start, and then all is saved afresh.
function try_again()
	{
	tried_at = current_time();

	if ( is_open )
		write_value(0, Commit($head=head));
	else
		{
		open_store(0sec);

		if ( is_open )
			hook restored();
		}

	start_rewrite();
	}

hook Muster::Runtime::each_second()
	{
	if ( fault == "" || zeek_is_terminating() )
		return;

	event failed(fault);

	# A Zeek that reads a file must not take the store from a sensor that is restarting.
	if ( current_time() - tried_at >= retry_interval && ! reading_traces() )
		try_again();
	}

hook Muster::Runtime::stop_link()
	{
	if ( ! is_kept )
		return;

	Storage::Sync::close_backend(backend);
	Storage::Sync::close_backend(lock);
	is_kept = F;
	}
