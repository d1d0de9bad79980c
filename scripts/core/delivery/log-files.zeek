##! On the logger: writes rows to a log, and finds out whether they reached its file.
##!
##! Zeek's writers never say when they are done, so the file is read back and its new
##! lines are counted. Each log has one write under way at most. That write cannot
##! straddle a rotation, and no second one can truncate the file of a failed writer.

@load base/frameworks/input
@load ./batches
@load ./log-names

module Muster::Delivery;

type LogFile: record {
	id: Log::ID;
	# The default filter as Zeek runs it, which is known from its first row on, and its rows so far.
	filter: Log::Filter &optional;
	rows_counted: count &default=0;

	# The input stream that reads its file back, if any.
	reader: string &default="";

	# The write that is under way.
	rows: vector of any &default=vector();
	missing_lines: count &default=0;
	checks_left: count &default=0;

	# Zeek's error, until the rows have been written after all.
	problem: string &default="";
	retry_at: time &optional;

	# Of any filter. Log::flush drops a failed writer, so that the next row opens a new one.
	# But it leaves the writer's rotation timer behind, and Zeek crashes when that fires.
	has_failed_writer: bool &default=F;
};

const retry_interval = 10sec;
const check_interval = 10msec;

global log_files: table[Log::ID] of LogFile &ordered;

# Runs when a write may have been completed.
global lines_arrived: hook();

event Muster::Delivery::line_read(description: Input::EventDescription,
    tpe: Input::Event, text: string)
	{
	for ( _, log in log_files )
		if ( log$reader == description$name
		    && log$missing_lines > 0
		    && text[0] != LogAscii::meta_prefix
		    && --log$missing_lines == 0 )
			hook lines_arrived();
	}

function follow_file(log: LogFile)
	{
	if ( log$reader != "" )
		Input::remove(log$reader);

	log$reader = "muster-log:" + Muster::Runtime::new_id();
	Input::add_event(Input::EventDescription($source=file_of(log$filter, ""),
	    $name=log$reader, $reader=Input::READER_RAW, $mode=Input::STREAM,
	    $fields=Line, $want_record=F, $ev=Muster::Delivery::line_read));
	}

# Zeek's record of a filter may have been changed after it was added, as by json-streaming-logs.
# The labels of its metric show what it really writes.
function learn_filter(log: LogFile, labels: table[string] of string)
	{
	log$filter = copy(Log::get_filter(log$id, "default"));
	log$filter$path = labels["path"];
	log$filter$writer = labels["writer"] == "Log::WRITER_ASCII" ? Log::WRITER_ASCII :
	    Log::WRITER_NONE;

	# Other scripts write to notice.log too.
	if ( log$id != Notice::LOG
	    && writes_one_file(log$filter)
	    && setting(log$filter, "tsv", "F") == "F" )
		follow_file(log);
	}

# The site's policy may have left rows out, so this goes by Zeek's own count.
function count_taken(log: LogFile)
	{
	for ( _, metric in Telemetry::collect_metrics("zeek",
	    "log_writer_writes_total") )
		if ( set(cat(log$id), "default") < metric$label_values as set[string] )
			{
			local labels: table[string] of string = table();

			for ( place, name in metric$label_names )
				labels[name] = metric$label_values[place];

			if ( ! log?$filter )
				learn_filter(log, labels);

			log$missing_lines = log$reader == "" ? 0 : double_to_count(metric$value) -
			    log$rows_counted;
			log$rows_counted = double_to_count(metric$value);
			}
	}

function write_log(log: LogFile, rows: vector of any)
	{
	log$rows = rows;

	if ( |rows| == 0 || log?$retry_at )
		return;

	for ( _, row in rows )
		Log::write(log$id, row);

	if ( ! log$has_failed_writer )
		Log::flush(log$id);

	if ( ! log?$filter || log$reader != "" )
		count_taken(log);

	# That leaves its writer the time to fail.
	log$checks_left = log$id == Notice::LOG ? 2 : 0;
	}

function is_written(log: LogFile): bool
	{
	return |log$rows| == 0
	    || ( ! log?$retry_at && log$missing_lines + log$checks_left == 0 );
	}

# Its rows are with a writer that cannot be read back.
function is_blind(log: LogFile): bool
	{
	return |log$rows| > 0
	    && log$id != Notice::LOG
	    && log$reader == ""
	    && log$id in Log::active_streams;
	}

# Zeek truncates a file that it opens. zeekctl archives one with this name when it stops.
function set_aside(filter: Log::Filter): bool
	{
	return ! writes_one_file(filter)
	    || file_size(file_of(filter, "")) <= 0
	    || rename(file_of(filter, ""), file_of(filter, strftime(".%Y-%m-%d-%H-%M-%S", current_time())));
	}

function retry_write(log: LogFile)
	{
	log$retry_at = current_time() + retry_interval;

	for ( name in Log::get_filter_names(log$id) )
		if ( Log::get_filter(log$id, name)$interv > 0secs )
			return;

	if ( ! set_aside(log$filter) )
		return;

	Log::flush(log$id);
	log$has_failed_writer = F;
	delete log$retry_at;

	if ( log$reader != "" )
		follow_file(log);

	write_log(log, log$rows);
	}

function check_write(log: LogFile)
	{
	log$checks_left -= min_count(log$checks_left, 1);

	if ( log?$retry_at && current_time() >= log$retry_at && |log$rows| > 0 )
		retry_write(log);
	else if ( log$missing_lines > 0 && ! log?$retry_at )
		Input::force_update(log$reader);
	}

# A writer's error begins with the path that it writes.
event reporter_error(t: time, msg: string, location: string)
	{
	local path = split_string1(msg, /\/[^\/]*: /)[0];

	for ( id, log in log_files )
		{
		for ( name in Log::get_filter_names(id) )
			if ( Log::get_filter(id, name)?$path
			    && Log::get_filter(id, name)$path == path )
				log$has_failed_writer = T;

		if ( log?$filter
		    && log$filter$path == path
		    && log$filter$writer == Log::WRITER_ASCII
		    && ! log?$retry_at )
			{
			log$has_failed_writer = T;
			log$problem = split_string1(msg, /: /)[-1];
			log$retry_at = current_time() + retry_interval;
			}
		}
	}

# gzip would keep the rows in memory, and Zeek never flushes it. Other scripts may
# copy the default filter or replace it, so this runs before and after them.
function stop_compressing()
	{
	for ( _, id in vector(Muster::INCIDENT_LOG, Muster::ALARM_LOG) )
		{
		local filter = Log::get_filter(id, "default");

		if ( filter$name == "default" && writes_one_file(filter) )
			{
			filter$config["gzip_level"] = "0";
			Log::add_filter(id, filter);
			}
		}
	}

event zeek_init() &priority=1000
	{
	stop_compressing();

	for ( _, id in vector(Notice::LOG, Muster::INCIDENT_LOG, Muster::ALARM_LOG) )
		log_files[id] = LogFile($id=id);
	}

# After Zeek has rotated what a crash left over, and when an error no longer ends it.
event Muster::Delivery::set_leftovers_aside()
	{
	for ( _, id in vector(Muster::INCIDENT_LOG, Muster::ALARM_LOG) )
		if ( id in Log::active_streams )
			{
			set_aside(Log::get_filter(id, "default"));
			set_aside(Log::Filter($name="default", $path=Log::active_streams[id]$path,
			    $config=table(["gzip_level"] = "0")));
			}
	}

event zeek_init() &priority=-1000
	{
	stop_compressing();
	schedule 0sec { Muster::Delivery::set_leftovers_aside() };
	}
