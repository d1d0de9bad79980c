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
	# The default filter as Zeek runs it, and Zeek's count of its rows. They are known
	# from its first row on.
	filter: Log::Filter &optional;
	rows_taken: Telemetry::Counter &optional;
	rows_counted: count &default=0;
	look_again: time &default=Muster::Runtime::time_zero;
	# The input stream that reads its file back, if any.
	reader: string &default="";

	# The write that is under way.
	rows: vector of any &default=vector();
	missing_lines: count &default=0;
	checks_left: count &default=0;
	is_blind: bool &default=F;

	# Zeek's error, until the rows have been written after all.
	problem: string &default="";
	retry_at: time &optional;
	# Of any filter. The stream must not be flushed then; see can_drop_writers.
	has_failed_writer: bool &default=F;
};

const retry_interval = 10sec;
const check_interval = 10msec;

const writer_error = /cannot (open|gzip|unlink)|(failed|Unable) to rename|error (writing|rotating)/;

global log_files: table[Log::ID] of LogFile &ordered;

global writer_rows = Telemetry::register_counter_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="log_writer_writes", $unit="", $label_names=vector(
    "writer", "module", "stream", "filter-name", "path"), $help_text=""));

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

# Zeek's record of a filter may have been changed after it was added, as by
# json-streaming-logs. The labels of its metrics show what it really writes.
function find_writer(log: LogFile)
	{
	for ( _, metric in Telemetry::collect_metrics("zeek",
	    "log_writer_writes_total") )
		{
		local labels: table[string] of string;

		for ( place, name in metric$label_names )
			labels[name] = metric$label_values[place];

		if ( labels["stream"] != cat(log$id) || labels["filter_name"] != "default" )
			next;

		log$filter = copy(Log::get_filter(log$id, "default"));
		log$filter$path = labels["path"];
		log$filter$writer = labels["writer"] == "Log::WRITER_ASCII" ?
		    Log::WRITER_ASCII : Log::WRITER_NONE;
		log$rows_taken = Telemetry::counter_with(writer_rows, vector(labels["writer"],
		    labels["module"], labels["stream"], "default",
		    labels["path"]));
		}

	# Other scripts write to notice.log too.
	if ( log?$filter
	    && log$id != Notice::LOG
	    && writes_one_file(log$filter)
	    && setting(log$filter, "tsv", "F") == "F" )
		follow_file(log);
	}

function write_log(log: LogFile)
	{
	for ( _, row in log$rows )
		Log::write(log$id, row);

	if ( ! log$has_failed_writer )
		Log::flush(log$id);

	if ( ! log?$filter
	    && log$id in Log::active_streams
	    && current_time() >= log$look_again )
		{
		find_writer(log);
		log$look_again = current_time() + 1sec;
		}

	log$checks_left = log$id == Notice::LOG ? 2 : 0;
	log$is_blind = log$id != Notice::LOG && log$reader == "" && log$id in
	    Log::active_streams;

	if ( log$reader == "" )
		return;

	local taken = double_to_count(Telemetry::__counter_value(
	    log$rows_taken$__metric));

	log$missing_lines = taken - log$rows_counted;
	log$rows_counted = taken;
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

	if ( ! can_drop_writers(log$id) || ! set_aside(log$filter) )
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

		if ( log?$filter
		    && starts_with(msg, log$filter$path + "/Log::WRITER_ASCII")
		    && writer_error in msg )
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

event zeek_init() &priority=999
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
