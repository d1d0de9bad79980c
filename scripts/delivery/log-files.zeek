##! On the logger: writes rows to a log, and finds out whether they reached its file.
##!
##! Zeek's writers never say when they are done, so the file is read back and its new
##! lines are counted. Each log has one write under way at most. That write cannot
##! straddle a rotation, and no second one can truncate the file of a failed writer.

@load base/frameworks/input
@load ./batches
@load ./log-streams

module Muster::Delivery;

type LogFile: record {
	id: Log::ID;
	# The filter's path and its file. Empty unless it writes one plain file.
	path: string &default="";
	name: string &default="";
	# The input stream that reads it back, if any.
	reader: string &default="";
	# The filter's own policy, which ours stands in for.
	policy: Log::PolicyHook &optional;

	# The write that is under way.
	rows: vector of any &default=vector();
	missing_lines: count &default=0;
	checks_left: count &default=0;
	began: time &default=Muster::Runtime::time_zero;

	# Zeek's error, until the rows have been written after all.
	problem: string &default="";
	retry_at: time &optional;
	# Of any filter. The stream must not be flushed then; see can_drop_writers.
	has_failed_writer: bool &default=F;
};

type Line: record {
	text: string;
};

const retry_interval = 10sec;
const check_interval = 10msec;

# A log that cannot be read back gets two seconds. They are counted in checks, so that a
# process that was frozen does not skip them.
const blind_checks = 200;

const writer_error = /cannot (open|gzip|unlink)|(failed|Unable) to rename|error (writing|rotating)/;

global log_files: table[Log::ID] of LogFile &ordered;

# Runs when a write may have been completed.
global lines_arrived: hook();

global passed_stream_policy = F;

hook Log::log_stream_policy(rec: any, id: Log::ID) &priority=-1000000
	{
	passed_stream_policy = T;
	}

hook count_line(rec: any, id: Log::ID, filter: Log::Filter)
	{
	local log = log_files[id];

	if ( log?$policy && ! hook log$policy(rec, id, filter) )
		break;

	if ( passed_stream_policy && |log$rows| > 0 )
		++log$missing_lines;
	}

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
	Input::add_event(Input::EventDescription($source=log$name, $name=log$reader,
	    $reader=Input::READER_RAW, $mode=Input::STREAM, $fields=Line,
	    $want_record=F, $ev=Muster::Delivery::line_read));
	}

function write_log(log: LogFile)
	{
	log$missing_lines = 0;
	log$checks_left = log$id == Notice::LOG ? 2 : log$reader == "" ? blind_checks : 0;
	log$began = current_time();

	for ( _, row in log$rows )
		{
		passed_stream_policy = F;
		Log::write(log$id, row);
		}

	if ( ! log$has_failed_writer )
		Log::flush(log$id);
	}

function start_write(log: LogFile, rows: vector of any)
	{
	log$rows = rows;

	if ( |rows| > 0 && ! log?$retry_at )
		write_log(log);
	}

function is_written(log: LogFile): bool
	{
	return |log$rows| == 0
	    || ( ! log?$retry_at && log$missing_lines == 0 && log$checks_left == 0 );
	}

function retry_write(log: LogFile)
	{
	log$retry_at = current_time() + retry_interval;

	if ( ! can_drop_writers(log$id)
	    || ! set_aside(Log::get_filter(log$id, "default")) )
		return;

	Log::flush(log$id);
	log$has_failed_writer = F;
	delete log$retry_at;

	if ( log$reader != "" )
		follow_file(log);

	write_log(log);
	}

function check_write(log: LogFile)
	{
	if ( |log$rows| == 0 )
		return;

	if ( log?$retry_at )
		{
		if ( current_time() >= log$retry_at )
			retry_write(log);

		return;
		}

	if ( log$checks_left > 0 )
		--log$checks_left;

	if ( log$missing_lines > 0 )
		Input::force_update(log$reader);
	}

event reporter_error(t: time, msg: string, location: string)
	{
	for ( id, log in log_files )
		{
		for ( _, filter in filters_of(id) )
			if ( filter?$path && starts_with(msg, filter$path + "/Log::WRITER_") )
				log$has_failed_writer = T;

		if ( log$path != ""
		    && starts_with(msg, log$path + "/Log::WRITER_ASCII")
		    && writer_error in msg )
			{
			log$problem = split_string1(msg, /: /)[-1];
			log$retry_at = current_time() + retry_interval;
			}
		}
	}

function watch_log(id: Log::ID)
	{
	local log = LogFile($id=id);
	local filter = Log::get_filter(id, "default");

	log_files[id] = log;

	if ( filter$name != "default"
	    || ! writes_one_file(filter)
	    || setting(filter, "tsv", "F") != "F" )
		return;

	log$path = filter$path;

	# Other scripts write to notice.log too, so it keeps its settings and is not read back.
	if ( id == Notice::LOG )
		return;

	if ( filter?$policy )
		log$policy = filter$policy;
	else if ( Log::active_streams[id]?$policy )
		log$policy = Log::active_streams[id]$policy;

	# gzip would keep the rows in memory, and Zeek never flushes it.
	filter$config["gzip_level"] = "0";
	filter$policy = count_line;
	Log::add_filter(id, filter);
	log$name = file_of(filter, "");
	}

event zeek_init() &priority=-1000
	{
	for ( _, id in vector(Notice::LOG, Muster::INCIDENT_LOG, Muster::ALARM_LOG) )
		watch_log(id);
	}

# After Zeek has rotated what a crash left over, and when an error no longer ends it.
event Muster::Delivery::follow_files()
	{
	for ( id, log in log_files )
		if ( log$path != "" && id != Notice::LOG )
			{
			set_aside(Log::get_filter(id, "default"));
			follow_file(log);
			}
	}

event zeek_init() &priority=-1001
	{
	schedule 0sec { Muster::Delivery::follow_files() };
	}
