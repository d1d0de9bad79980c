##! Run by a second Zeek, which reads the whole store. Opening a store that is
##! damaged or locked can end a Zeek, so the manager lets this one go first.

@load base/frameworks/storage/sync
@load policy/frameworks/storage/backend/sqlite

module Muster::State::ReadAll;

type Head: record {
	format: count;
	first: count &default=1;
};

type Commit: record {
	head: Head &optional;
};

function open_database(path: string): opaque of Storage::BackendHandle
	{
	local options = Storage::Backend::SQLite::Options($database_path=path,
	    $table_name="commits", $busy_timeout=1sec);
	local result = Storage::Sync::open_backend(Storage::STORAGE_BACKEND_SQLITE,
	    Storage::BackendOptions($sqlite=options), count, Commit);

	if ( result$code != Storage::SUCCESS )
		Reporter::fatal(result$error_str);

	return result$value;
	}

event zeek_init()
	{
	Storage::Sync::close_backend(open_database(getenv("MUSTER_STORE") + ".lock"));

	local backend = open_database(getenv("MUSTER_STORE"));
	local result = Storage::Sync::get(backend, 0);

	if ( result$code == Storage::SUCCESS
	    && ( result$value as Commit )?$head
	    && ( result$value as Commit )$head$format > to_count(getenv("MUSTER_FORMAT")) )
		{
		print "newer";
		return;
		}

	local number = result$code == Storage::SUCCESS && ( result$value as Commit )
	    ?$head ? ( result$value as Commit )$head$first : 1;

	while ( result$code == Storage::SUCCESS )
		result = Storage::Sync::get(backend, ++number - 1);

	print result$code == Storage::KEY_NOT_FOUND ? "sound" : result$code ==
	    Storage::TIMEOUT ? "locked" : "malformed";
	}
