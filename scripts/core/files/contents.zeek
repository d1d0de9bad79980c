##! The operator's files. The manager reads them, and hands numbered versions of
##! their contents to the other nodes.

@load base/frameworks/config
@load ../delivery
@load ./main

module Muster::Files;

export {
	## What all the files say. Each format adds its own fields.
	type Contents: record {
		version: count &default=0;
		## Tells versions apart across a restart of the manager.
		digest: string &default="";
	};

	## One line of a file.
	type Row: record {
		## "FILE:LINE"
		place: string;
		## By column. Cells that are empty or "-" are left out, and read as "".
		cells: table[string] of string;
	};

	## A kind of file.
	type Format: record {
		## The name of the option, a set of strings, that holds the files' paths.
		paths_option: string;
		## The columns of a file with no header, in their order. With none, each row
		## has its whole line as the cell "line".
		columns: vector of string;
		## These may follow them, in this order.
		optional_columns: vector of string &default=vector();
		required_columns: set[string];
		## If set, a file may be JSON. Each address or prefix in it is then a row with only this cell.
		json_column: string &optional;
		## Runs on the manager for each row of the files, and adds it to the
		## contents. It calls *warn* if it cannot use the row.
		parse: function(row: Row, contents: Contents);
	};

	## Call it in :zeek:see:`zeek_init`, on every node. Formats are parsed in the
	## order of their registration, and exemptions last.
	global register: function(format: Format);

	## What is wrong with a file or one of its lines, and how to fix it.
	type Problem: record {
		## "FILE:LINE", or "FILE".
		place: string;
		text: string;
		## The line is used all the same.
		advice: bool &default=F;
	};

	## Tells the operator why a line has no effect, and how to fix it.
	global warn: function(place: string, problem: string);

	## Runs on the manager when all files have been parsed.
	global parsed: hook(contents: Contents);

	## The active version. It is empty until the first has arrived.
	global active = Contents();

	## Runs on every node when a new version becomes active.
	global activated: hook(contents: Contents);
}

redef record Muster::Delivery::Report += {
	lists_version: count &default=0;
	lists_digest: string &default="";
};

global formats: vector of Format;
global suspended = F;

# Until exemptions by target may have come, nothing can be counted.
global awaits_files = F;

# Of the version that was parsed last.
global line_problems: vector of Problem;
global unlisted_problems = 0;
const max_line_problems = 1000;

function register(format: Format)
	{
	formats += format;
	}

function report_problem(problem: Problem)
	{
	# Advice must not crowd out the lines that have no effect.
	if ( |line_problems| >= max_line_problems / ( problem$advice ? 2 : 1 ) )
		{
		++unlisted_problems;
		return;
		}

	line_problems += problem;
	Muster::Runtime::warn(fmt("%s: %s", problem$place, problem$text));
	}

function warn(place: string, problem: string)
	{
	report_problem(Problem($place=place, $text=problem));
	}

function paths_of(format: Format): vector of string
	{
	return sort(lookup_ID(format$paths_option) as set[string] as vector of string,
	    strcmp);
	}

function activate(contents: Contents)
	{
	active = contents;
	awaits_files = F;
	hook activated(contents);
	Muster::Delivery::stop_holding();

	if ( suspended )
		continue_processing();

	suspended = F;
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$lists_version = active$version;
	report$lists_digest = active$digest;
	}

# Ahead of any alarm. The configuration framework may yet name files, and the manager's store
# may have exemptions from commands.
event zeek_init() &priority=1000
	{
	awaits_files = |Muster::exemption_files| + |Config::config_files| > 0;
	Muster::Delivery::is_holding = awaits_files || ( Muster::status_file != "" &&
	    ! Muster::Runtime::is_manager );
	}

# Unlike live traffic, a trace can wait for the files.
event zeek_init() &priority=-10
	{
	for ( _, format in formats )
		if ( |paths_of(format)| > 0 )
			{
			Muster::Delivery::is_holding = T;
			suspended = reading_traces();
			}

	if ( suspended )
		suspend_processing();
	}
