##! Runs the follower, and takes its batches one at a time. A batch's alarms and the places
##! that it has reached are saved in one commit, so that no line is lost or counted twice.

@load ./requests

module Muster::AccessLogs;

# See weblogs/follower.py.
type Progress: record {
	path: string;
	lines: count;
	bad_lines: count;
	# By file: why it is not read, or proves nothing.
	problems: table[string] of string;
	behind_since: double;
	last_line: double;
};

type State: record {
	# By the end of their keys. An empty one is to be erased.
	places: table[string] of string;
	logs: vector of Progress;
};

type Follower: record {
	# Also the name of its stream.
	directory: string;
	# The directory that holds it. A relative path would get the site's InputAscii::path_prefix.
	parent: string &optional;
	batch: count &default=0;
	is_reading: bool &default=F;
	rows: vector of Row &default=vector();
	heard: time &default=current_time();
};

type Line: record {
	text: string;
};

const package_directory = @DIR;
const places_key = "Muster/access-logs/places";
const path_options = vector("Muster::access_logs", "Muster::auth_logs",
    "Muster::login_pattern_files");
const follower_patience = 20sec;

global follower: Follower;
global is_following = F;
global progress: vector of Progress;

# The last thing that a follower has printed, since any batch came.
global complaint = "";

function batch_file(): string
	{
	return fmt("%s/%d.log", follower$directory, follower$batch);
	}

event Muster::AccessLogs::row_read(description: Input::EventDescription,
    tpe: Input::Event, row: Row)
	{
	if ( is_following && description$name == batch_file() )
		follower$rows += row;
	}

function read_batch()
	{
	if ( ! is_following
	    || ! follower?$parent
	    || follower$is_reading
	    || zeek_is_terminating()
	    || file_size(batch_file()) < 0 )
		return;

	follower$heard = current_time();

	# The logs can wait, unlike packets.
	if ( Muster::Delivery::is_holding
	    || Muster::Delivery::backlog > Muster::max_backlog / 20 )
		return;

	follower$is_reading = T;
	Input::add_event(Input::EventDescription(
	    $source=follower$parent + "/" + batch_file(), $name=batch_file(),
	    $fields=Row, $ev=row_read, $config=batch_format));
	}

function take_batch()
	{
	local state = from_json(follower$rows[-1]$state, State)$v as State;

	for ( _, row in follower$rows[: -1] )
		take_row(row);

	for ( key, places in state$places )
		if ( places == "" )
			Muster::State::erase(places_key + key);
		else
			Muster::State::put(places_key + key, places, 365days);
	progress = state$logs;
	complaint = "";
	unlink(batch_file());
	follower = Follower($directory=follower$directory, $parent=follower$parent,
	    $batch=follower$batch + 1);
	}

event Input::end_of_data(name: string, source: string)
	{
	if ( ! starts_with(name, "muster-access-")
	    || ! ends_with(name, ".log")
	    || zeek_is_terminating() )
		return;

	Input::remove(name);

	if ( is_following && name == batch_file() )
		take_batch();

	read_batch();
	}

event Muster::AccessLogs::follower_said(description: Input::EventDescription,
    tpe: Input::Event, text: string)
	{
	if ( follower?$parent )
		complaint = text[:200];
	else if ( description$name == follower$directory )
		follower$parent = text;
	}

function start_follower()
	{
	if ( is_following )
		Input::remove(follower$directory);

	is_following = |Muster::access_logs| + |Muster::auth_logs| > 0 &&
	    ! reading_traces() && ! Muster::Runtime::is_guest();
	progress = vector();
	Muster::Runtime::switch_events("Muster::following", is_following);

	if ( ! is_following )
		return;

	local places = "";
	local directory = "muster-access-" + Muster::Runtime::new_id();
	local command = fmt("pwd; PYTHONPATH=%s exec python3 -B -m weblogs %s %d",
	    safe_shell_quote(package_directory), directory, getpid());

	for ( _, kind in path_options )
		for ( path in lookup_ID(kind) as set[string] )
			command += " " + safe_shell_quote(kind[|"Muster::"| :] + "=" + path);

	for ( _, key in Muster::State::keys(places_key) )
		places += Muster::State::get(key, string)$v as string + "\n";

	follower = Follower($directory=directory);
	mkdir(directory);
	Muster::Runtime::replace_file(directory + "/places", places);
	Input::add_event(Input::EventDescription($source=command + " 2>&1 |",
	    $name=directory, $reader=Input::READER_RAW, $mode=Input::STREAM,
	    $fields=Line, $want_record=F, $ev=follower_said));
	}

hook Muster::Runtime::tick() &group="Muster::following"
	{
	read_batch();

	if ( current_time() - follower$heard > follower_patience
	    && ! zeek_is_terminating() )
		{
		complaint = complaint == "" ? "it has stopped" : complaint;
		start_follower();
		}
	}

event zeek_init() &priority=-10
	{
	Muster::Runtime::follow_options(path_options, start_follower);
	}
