##! On the manager: follows the files, and makes a new version when one changes.
##!
##! Zeek's reader rereads a file when its time changes, but that time is in whole
##! seconds and the file may be half written. So a new text counts only once a
##! second stream has read the same a second later. The first stream stays open,
##! so that it notices any change of time during that reading.

@load base/frameworks/input
@load base/utils/exec
@load ./table

module Muster::Files;

export {
	## Sets the exemptions that come from commands, as the text of a file.
	global set_commanded: function(text: string);

	## Returns: True once the active version has them.
	global has_commanded: function(): bool;
}

global commanded = "";
global commanded_version = 0;

type Chunk: record {
	data: string;
};

type Watched: record {
	path: string;
	# The text that counts. Unset until the first attempt to read it has ended.
	text: string &optional;
	digest: string &default="";
	problem: string &default="";
	# The stream that follows the file, and the one that reads it once to confirm.
	stream: string &default="";
	confirming: string &default="";
	# What each of them is reading, and what was read last.
	chunks: table[string] of vector of string &default=table();
	latest: string &default="";
	# Unset until the file has been read, and while it is being confirmed.
	confirm_at: time &optional;
	since: time &default=current_time();
};

const max_file_bytes = 8 * 1024 * 1024;
const max_file_lines = 250000;
const too_long = "has over 250,000 lines; split it";
const unreadable = "cannot be read; check its permissions";

# The store has a copy of each file, for a start at which it cannot be read.
const copy_keys = "Muster/file/";

# For an edit that kept both the time and the size.
const reread_interval = 10min;

global watched: table[string] of Watched;

type Step: function(): bool;

function steps_for(format: Format, contents: Contents): vector of Step
	{
	local steps: vector of Step = vector();

	if ( format?$start )
		steps += function[format, contents](): bool
			{
			format$start(contents);
			return F;
			};

	local paths = paths_of(format);

	if ( format$paths_option == "Muster::exemption_files" )
		paths += "muster.exempt";

	for ( _, path in paths )
		{
		local reading = Reading($path=path,
		    $text=path in watched ? watched[path]$text : commanded,
		    $format=format, $contents=contents, $names=format$columns);

		steps += function[reading](): bool
			{
			return read_some(reading);
			};
		}

	if ( format?$finish )
		steps += function[format, contents](): bool
			{
			format$finish(contents);
			return F;
			};

	return steps;
	}

# Each step is repeated until it returns false.
function parse_some(steps: vector of Step, contents: Contents): bool
	{
	if ( |steps| == 0 )
		{
		activate(contents);
		return F;
		}

	if ( ! steps[0]() )
		steps[:1] = vector();

	return T;
	}

# A change that comes while the last one is parsed has its turn after it.
# Zeek 8.0 crashes once ZAM has inlined its lambda in several places.
function activate_if_changed() &no_ZAM_opt
	{
	local digest = commanded;

	for ( _, format in formats )
		for ( _, path in paths_of(format) )
			{
			if ( path !in watched || ! watched[path]?$text )
				return;

			digest += cat(format$paths_option, path, watched[path]$digest);
			}

	digest = sha256_hash(digest);

	if ( digest == active$digest || "files" in Muster::Runtime::jobs )
		return;

	local contents = Contents($version=active$version + 1, $digest=digest);
	local steps: vector of Step = vector();

	line_problems = vector();
	unlisted_problems = 0;

	for ( _, format in formats )
		steps += steps_for(format, contents);

	Muster::Runtime::in_slices("files", function[steps, contents](): bool
		{
		return parse_some(steps, contents);
		});
	}

function set_commanded(text: string)
	{
	if ( text == commanded )
		return;

	commanded = text;
	commanded_version = active$version + ( "files" in Muster::Runtime::jobs ? 2 : 1 );

	# At start-up the formats are still to be registered.
	if ( active$version > 0 )
		activate_if_changed();
	}

function has_commanded(): bool
	{
	return active$version >= commanded_version;
	}

function stop_confirming(f: Watched)
	{
	if ( f$confirming != "" )
		Input::remove(f$confirming);

	delete f$chunks[f$confirming];
	f$confirming = "";
	}

function close_streams(f: Watched)
	{
	stop_confirming(f);

	if ( f$stream != "" )
		Input::remove(f$stream);

	f$stream = "";
	f$chunks = table();
	delete f$confirm_at;
	}

# Asking first keeps Zeek's own errors out of reporter.log.
function problem_with(path: string): string
	{
	if ( file_size(path) < 0 )
		return "does not exist; create it, or give its absolute path";

	if ( file_size(path + "/.") >= 0 )
		return "is a directory; put the file in its place";

	return file_size(path) > max_file_bytes ? "is over 8 MiB; split it" : "";
	}

function give_up(f: Watched, problem: string)
	{
	if ( f$problem != problem )
		Muster::Runtime::warn(fmt("%s: %s; what was read from it before stays active",
		    f$path, problem));

	if ( ! f?$text )
		{
		local kept = Muster::State::get(copy_keys + f$path, string);

		f$text = kept$valid ? decode_base64(kept$v as string) : "";
		f$digest = sha256_hash(f$text);
		}

	f$problem = problem;
	close_streams(f);
	}

function is_current(stream: string, path: string): bool
	{
	return path in watched && stream in watched[path]$chunks;
	}

event Muster::Files::chunk_read(description: Input::EventDescription,
    tpe: Input::Event, data: string)
	{
	if ( is_current(description$name, description$source) )
		watched[description$source]$chunks[description$name] += data;
	}

event Muster::Files::reading_failed(description: Input::EventDescription,
    message: string, level: Reporter::Level)
	{
	if ( ! is_current(description$name, description$source) )
		return;

	local problem = problem_with(description$source);

	give_up(watched[description$source], problem == "" ? unreadable : problem);
	activate_if_changed();
	}

function take_text(f: Watched, text: string)
	{
	local digest = sha256_hash(text);

	if ( digest != f$digest && Muster::state_dir != "" )
		Muster::State::put(copy_keys + f$path, encode_base64(text), 3650days);

	f$text = text;
	f$digest = digest;
	}

event Input::end_of_data(name: string, source: string)
	{
	if ( ! is_current(name, source) )
		return;

	local f = watched[source];
	local text = join_string_vec(f$chunks[name], "");
	local confirmed = name == f$confirming && text == f$latest;

	f$chunks[name] = vector();
	stop_confirming(f);

	if ( problem_with(source) != "" )
		give_up(f, problem_with(source));
	else if ( max_count(count_substr(text, "\n"), count_substr(text, "\r")) >
	    max_file_lines )
		{
		give_up(f, too_long);
		f$latest = text;
		}
	else
		{
		if ( confirmed || ! f?$text )
			take_text(f, text);

		f$problem = "";
		f$latest = text;
		f$confirm_at = current_time() + ( confirmed ? reread_interval : 1sec );
		}

	activate_if_changed();
	}

function open_stream(f: Watched, mode: Input::Mode): string
	{
	local name = "muster-file:" + Muster::Runtime::new_id();

	f$chunks[name] = vector();
	Input::add_event(Input::EventDescription($source=f$path, $name=name,
	    $reader=Input::READER_BINARY, $mode=mode, $fields=Chunk,
	    $want_record=F, $ev=chunk_read, $error_ev=reading_failed));
	return name;
	}

# Scripts have no quiet way of their own to tell.
function open_if_readable(path: string)
	{
	when [path] ( local result = Exec::run(Exec::Command(
	    $cmd="test -r " + safe_shell_quote(path) + " && echo yes; true")) )
		{
		if ( result?$stdout && path in watched && watched[path]$stream == "" )
			watched[path]$stream = open_stream(watched[path], Input::REREAD);
		}
	}

function check_file(f: Watched)
	{
	local problem = problem_with(f$path);

	if ( problem != "" )
		give_up(f, problem);
	else if ( ! f?$text && current_time() - f$since > 30sec )
		give_up(f, unreadable);
	else if ( f$problem == too_long && file_size(f$path) == |f$latest| )
		return;
	else if ( f$stream == "" && f$problem == unreadable )
		open_if_readable(f$path);
	else if ( f$stream == "" )
		f$stream = open_stream(f, Input::REREAD);
	else if ( f?$confirm_at
	    && ( current_time() >= f$confirm_at || file_size(f$path) != |f$latest| ) )
		{
		delete f$confirm_at;
		f$confirming = open_stream(f, Input::MANUAL);
		}
	}

function check_files()
	{
	local unused = watched;

	watched = table();

	for ( _, format in formats )
		for ( _, path in paths_of(format) )
			if ( path !in watched )
				{
				watched[path] = path in unused ? unused[path] : Watched($path=path);
				delete unused[path];
				check_file(watched[path]);
				}

	for ( _, f in unused )
		{
		close_streams(f);
		Muster::State::erase(copy_keys + f$path);
		}

	activate_if_changed();
	}

hook Muster::Runtime::each_second()
	{
	if ( ! zeek_is_terminating() )
		check_files();
	}

event zeek_init() &priority=-15
	{
	check_files();
	}
