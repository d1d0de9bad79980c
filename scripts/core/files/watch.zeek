##! On the manager: follows the files, and makes a new version when one changes.
##!
##! Zeek's reader rereads a file when its time changes, but that time is in whole seconds
##! and the file may be half written. So a new text counts only once a fresh stream has
##! read the same a second later.

@load base/frameworks/input
@load base/utils/exec
@load ./exemption-file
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
	# The stream that follows the file, and what it is reading.
	stream: string &default="";
	chunks: vector of string &default=vector();
	# What was read last, and when. Unset while a fresh stream reads the file.
	latest: string &default="";
	reread_at: time &optional;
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

# The version that is being parsed, and the files that are left.
global parsing = Contents();
global readings: vector of Reading;

function parse_some(): bool
	{
	if ( |readings| == 0 )
		{
		hook parsed(parsing);
		activate(parsing);
		return F;
		}

	if ( ! read_some(readings[0]) )
		readings[:1] = vector();

	return T;
	}

# A change that comes while the last one is parsed has its turn after it.
function activate_if_changed()
	{
	local contents = Contents($version=active$version + 1, $digest=sha256_hash(
	    commanded));
	local all: vector of Reading = vector();

	for ( _, format in formats )
		for ( _, path in paths_of(format) )
			{
			if ( path !in watched || ! watched[path]?$text )
				return;

			contents$digest = sha256_hash(contents$digest, format$paths_option, path,
			    watched[path]$digest);
			all += Reading($path=path, $text=watched[path]$text, $format=format,
			    $contents=contents, $names=format$columns);
			}

	if ( contents$digest == active$digest || "files" in Muster::Runtime::jobs )
		return;

	all += Reading($path="muster.exempt", $text=commanded,
	    $format=exemption_format, $contents=contents,
	    $names=exemption_format$columns);
	parsing = contents;
	readings = all;
	line_problems = vector();
	unlisted_problems = 0;
	Muster::Runtime::in_slices("files", parse_some);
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

function close_stream(f: Watched)
	{
	if ( f$stream != "" )
		Input::remove(f$stream);

	f$stream = "";
	f$chunks = vector();
	delete f$reread_at;
	}

# Asking first keeps Zeek's own errors out of reporter.log.
function problem_with(path: string): string
	{
	return file_size(path) < 0 ?
	    "does not exist; create it, or give its absolute path" : file_size(path +
	    "/.") >= 0 ? "is a directory; put the file in its place" :
	    file_size(path) > max_file_bytes ? "is over 8 MiB; split it" : "";
	}

function take_text(f: Watched, text: string)
	{
	if ( sha256_hash(text) != f$digest && Muster::state_dir != "" )
		Muster::State::put(copy_keys + f$path, encode_base64(text), 3650days);

	f$text = text;
	f$digest = sha256_hash(text);
	}

function give_up(f: Watched, problem: string)
	{
	if ( f$problem != problem )
		Muster::Runtime::warn(fmt("%s: %s; what was read from it before stays active",
		    f$path, problem));

	if ( ! f?$text )
		take_text(f, decode_base64(Muster::State::get_or(copy_keys + f$path, string, "") as
		    string));

	f$problem = problem;
	close_stream(f);
	activate_if_changed();
	}

function is_current(stream: string, path: string): bool
	{
	return path in watched && watched[path]$stream == stream;
	}

event Muster::Files::chunk_read(description: Input::EventDescription,
    tpe: Input::Event, data: string)
	{
	if ( is_current(description$name, description$source) )
		watched[description$source]$chunks += data;
	}

event Muster::Files::reading_failed(description: Input::EventDescription,
    message: string, level: Reporter::Level)
	{
	local path = description$source;

	if ( is_current(description$name, path) )
		give_up(watched[path], problem_with(path) == "" ? unreadable : problem_with(
		    path));
	}

event Input::end_of_data(name: string, source: string)
	{
	if ( ! is_current(name, source) )
		return;

	local f = watched[source];
	local text = join_string_vec(f$chunks, "");
	local is_confirmed = ! f?$reread_at && text == f$latest;
	local problem = max_count(count_substr(text, "\n"), count_substr(text, "\r")) >
	    max_file_lines ? too_long : problem_with(source);

	f$chunks = vector();
	f$latest = text;

	if ( problem != "" )
		{
		give_up(f, problem);
		return;
		}

	if ( is_confirmed || ! f?$text )
		take_text(f, text);

	f$problem = "";
	f$reread_at = current_time() + ( is_confirmed ? reread_interval : 1sec );
	activate_if_changed();
	}

function open_stream(f: Watched)
	{
	close_stream(f);
	f$stream = "muster-file:" + Muster::Runtime::new_id();
	Input::add_event(Input::EventDescription($source=f$path, $name=f$stream,
	    $reader=Input::READER_BINARY, $mode=Input::REREAD, $fields=Chunk,
	    $want_record=F, $ev=chunk_read, $error_ev=reading_failed));
	}

# Scripts have no quiet way of their own to tell.
function open_if_readable(path: string)
	{
	when [path] ( local result = Exec::run(Exec::Command(
	    $cmd="test -r " + safe_shell_quote(path) + " && echo yes; true")) )
		{
		if ( result?$stdout && path in watched && watched[path]$stream == "" )
			open_stream(watched[path]);
		}
	}

function check_file(f: Watched)
	{
	local has_other_size = file_size(f$path) != |f$latest|;

	if ( problem_with(f$path) != "" )
		give_up(f, problem_with(f$path));
	else if ( ! f?$text && current_time() - f$since > 30sec )
		give_up(f, unreadable);
	else if ( f$stream == "" && f$problem == unreadable )
		open_if_readable(f$path);
	else if ( f$stream == "" ? f$problem != too_long || has_other_size :
	    f?$reread_at && ( current_time() >= f$reread_at || has_other_size ) )
		open_stream(f);
	}

function check_files()
	{
	local unused = table_keys(watched) as set[string];

	for ( _, format in formats )
		for ( _, path in paths_of(format) )
			{
			if ( path !in watched )
				watched[path] = Watched($path=path);

			delete unused[path];
			check_file(watched[path]);
			}

	for ( path in unused )
		{
		close_stream(watched[path]);
		delete watched[path];
		Muster::State::erase(copy_keys + path);
		}

	activate_if_changed();
	}

hook Muster::Runtime::each_second()
	{
	if ( ! zeek_is_terminating() )
		check_files();
	}

event zeek_init() &priority=-10
	{
	check_files();
	}
