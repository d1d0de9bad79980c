##! Splits a file into rows of named cells, however an editor or a spreadsheet saved it.

@load ./contents

module Muster::Files;

# A file that is being parsed.
type Reading: record {
	path: string;
	text: string;
	format: Format;
	contents: Contents;
	# The columns. There are none after a header that cannot be used.
	names: vector of string;
	has_header: bool &default=F;
	header_allowed: bool &default=T;
	# How far it has got, and the start of a line that goes on from there.
	offset: count &default=0;
	rest: string &default="";
	lines: count &default=0;
	rows: count &default=0;
};

const piece_bytes = 1024;

const not_tabs =
    "the columns are not divided by tabs; save the file as tab-separated text";

function unquote(cell: string): string
	{
	cell = strip(cell);
	return cell == /\".*\"/ ? subst_string(cell[1 : -1], "\"\"", "\"") : cell;
	}

function split_cells(line: string, columns: count): vector of string
	{
	local cells = split_string(rstrip(line), /\t/);

	if ( |cells| == columns && / \t|\t / !in line )
		return cells;

	# More tabs than columns are there to line things up. Too few mean that spaces divide some.
	if ( |cells| > columns )
		return split_string(strip(line), / *\t[ \t]*/);

	if ( |cells| == 1 || ( |cells| < columns && /[^ \t] +[^ \t].*\t/ in line ) )
		return split_string_n(strip(line), /[ \t]+/, F, columns - 1);

	return cells;
	}

# The columns that a header names, or none if it cannot be used.
function read_header(place: string, line: string, format: Format): vector of
    string
	{
	local names = split_string(strip(sub(to_lower(gsub(line, /\"/, "")),
	    /^ *# *fields/, "")), /[ \t]+/);
	local known = format$columns as set[string] | format$optional_columns as set[
	    string];
	local seen = names as set[string];
	local absent = format$required_columns - seen;

	if ( /[,;|]/ in line )
		{
		warn(place, not_tabs);
		return vector();
		}

	if ( |seen| < |names| )
		{
		warn(place, "a column is named twice; remove one");
		return vector();
		}

	# A misspelt column would silently widen every line.
	for ( name in seen - known )
		for ( unused in known - seen )
			if ( levenshtein_distance(name, unused) <= 2 )
				add absent[unused];

	for ( name in absent )
		{
		warn(place, fmt("the header lacks the column '%s', so the file is not used; write: #fields %s",
		    name, join_string_vec(format$columns, " ")));
		return vector();
		}

	return names;
	}

# The last cell of a row, or a comment, is free text and may hold any words.
function is_header(line: string, format: Format): bool
	{
	if ( /^ *\"?#fields/i in line )
		return T;

	local words = split_string(strip(gsub(to_lower(line), /[,;|\"#]/, " ")),
	    /[ \t]+/);
	local named = 0;
	local first_named = |words|;

	for ( place, word in words )
		if ( word in format$columns as set[string] && ++named == 1 )
			first_named = place;

	if ( /^ *\"?#/ in line )
		return words[0] == "fields"
		    && first_named == 1
		    && named >= 2
		    && /[:.]/ !in line;

	return named >= 3
	    && first_named < |format$columns| - 1
	    && /[0-9:\/]|(^| )-( |$)/ !in join_string_vec(words[:first_named], " ");
	}

function headerless_columns(cells: vector of string, format: Format): vector of
    string
	{
	local columns = format$columns[0:];

	for ( _, name in format$optional_columns )
		if ( |columns| < |cells| && cells[|columns|][0] != "#" )
			columns += name;

	return columns;
	}

function read_row(reading: Reading, place: string, line: string)
	{
	local format = reading$format;
	local names = reading$names;
	local row = Row($place=place, $cells=table() &default="");
	local cells = split_cells(line, |names|);
	local columns = reading$has_header ? names : headerless_columns(cells, format);

	for ( column, cell in cells[: |columns|] )
		{
		local value = /[ \"]/ in cell ? unquote(cell) : cell;

		if ( value != "" && value != "-" )
			row$cells[columns[column]] = value;
		}

	if ( names[0] == format$columns[0] && /[,;]/ in cells[0] && "\t" !in line )
		warn(place, not_tabs);
	else if ( |cells| > |columns| && cells[|columns|][0] != "#" )
		warn(place, fmt("has %d cells for %d columns; name the others in the header",
		    |cells|, |columns|));
	else
		{
		++reading$rows;
		format$parse(row, reading$contents);
		}

	# A title may stand above the header.
	reading$header_allowed = reading$header_allowed && reading$rows < 3;
	}

function read_line(reading: Reading, line: string)
	{
	local format = reading$format;
	local place = fmt("%s:%d", reading$path, ++reading$lines);

	if ( line == "" )
		return;

	if ( |format$columns| == 0 )
		format$parse(Row($place=place, $cells=table(["line"] = line)),
		    reading$contents);
	else if ( ( reading$header_allowed || line[0] == "#" )
	    && is_header(line, format) )
		{
		reading$names = read_header(place, line, format);
		reading$has_header = T;
		reading$header_allowed = |reading$names| == 0;
		}
	else if ( |reading$names| > 0 && line != /[ \t]*(\"?#.*)?/ )
		read_row(reading, place, line);
	}

# Publishers nest their ranges under names of their own, so any string that looks like one is taken.
function read_json_string(reading: Reading, text: string)
	{
	reading$lines += count_substr(text, "\n");

	if ( text == /(([0-9]+\.){3}[0-9]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)(\\?\/[0-9]*)?/ )
		{
		++reading$rows;
		reading$format$parse(Row($place=fmt("%s:%d", reading$path, reading$lines + 1),
		    $cells=table([reading$format$json_column] = subst_string(
		    text, "\\", "")) &default=""), reading$contents);
		}
	}

const json_start = /^(\xef\xbb\xbf)?[ \t\r\n]*(\{|\[[ \t\r\n]*[\"{\]])/;

# Parses the next few lines. False once there are none.
function read_some(reading: Reading): bool
	{
	if ( reading$offset == 0 && /\x00/ in reading$text )
		{
		warn(reading$path + ":1", "the file is UTF-16 or not text; save it as UTF-8");
		return F;
		}

	local stop = reading$offset + max_count(piece_bytes, |reading$rest|);

	if ( reading$text[stop - 1 : stop + 1] == "\r\n" )
		++stop;

	local piece = reading$rest + reading$text[reading$offset : stop];
	local has_more = stop < |reading$text|;

	if ( reading$offset == 0 )
		piece = remove_prefix(piece, "\xef\xbb\xbf");

	local is_json = reading$format?$json_column
	    && json_start in reading$text[:100];
	local lines = split_string(subst_string(piece, "\xc2\xa0", " "), is_json ? /\"/ :
	    /\r\n|\r|\n/);

	reading$offset = stop;
	reading$rest = lines[-1];

	for ( _, line in has_more ? lines[: -1] : lines )
		( is_json ? read_json_string : read_line )(reading, line);

	if ( is_json
	    && ! has_more
	    && ( reading$rows == 0 || /[\]}][ \t\r\n]*$/ !in lines[-1] ) )
		warn(reading$path,
		    "this JSON is cut off, or lists no address; fetch it again");

	return has_more;
	}
