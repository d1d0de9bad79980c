##! On the logger: the files of a log stream.

module Muster::Delivery;

function setting(filter: Log::Filter, name: string, usual: string): string
	{
	return name in filter$config ? filter$config[name] : usual;
	}

function writes_one_file(filter: Log::Filter): bool
	{
	return filter$writer == Log::WRITER_ASCII
	    && filter$log_local
	    && filter?$path
	    && ! filter?$path_func
	    && ! starts_with(filter$path, "/dev/")
	    && ! LogAscii::output_to_stdout;
	}

# *stamp* goes before the extension.
function file_of(filter: Log::Filter, stamp: string): string
	{
	local directory = Log::default_logdir == "" || filter$path[0] == "/" ? "" :
	    Log::default_logdir + "/";
	local extension = getenv("ZEEK_LOG_SUFFIX") == "" ? "log" : getenv(
	    "ZEEK_LOG_SUFFIX");
	local is_compressed = setting(filter, "gzip_level", cat(LogAscii::gzip_level)) !=
	    "0";

	return fmt("%s%s%s.%s%s", directory, filter$path, stamp, extension,
	    is_compressed ? "." + LogAscii::gzip_file_extension : "");
	}

# Zeek truncates a file that it opens. zeekctl archives one with this name when it stops.
function set_aside(filter: Log::Filter): bool
	{
	return ! writes_one_file(filter)
	    || file_size(file_of(filter, "")) <= 0
	    || rename(file_of(filter, ""), file_of(filter, strftime(".%Y-%m-%d-%H-%M-%S", current_time())));
	}

function filters_of(id: Log::ID): vector of Log::Filter
	{
	local filters: vector of Log::Filter = vector();

	for ( name in Log::get_filter_names(id) )
		filters += Log::get_filter(id, name);

	return filters;
	}

# Log::flush drops a failed writer, so that the next row opens a new one. But it leaves
# the writer's rotation timer behind, and Zeek crashes when that fires.
function can_drop_writers(id: Log::ID): bool
	{
	local rotates = F;

	for ( _, filter in filters_of(id) )
		rotates = rotates || filter$interv > 0secs;

	return ! rotates;
	}
