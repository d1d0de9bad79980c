##! On the logger: which file a log filter writes.

@load ./ledger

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

hook reporting(report: Report)
	{
	local filter = Log::get_filter(Muster::ALARM_LOG, "default");

	report$alarm_log = writes_one_file(filter) ? file_of(filter, "") : "";
	}
