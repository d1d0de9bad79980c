##! Reads a request's parameters as names of files, and tells the server's own files
##! from its users'.

@load ./normalise
@load ./users-files

module Muster::URLs;

# People search for the names of files, and pages have them as titles.
const free_text_parameter = /(q|s|query|search|keywords?|terms?|text|title|tags?|topic|subject|utm_[a-z]+)=.*/;

# What an interpreter strips before it opens the file.
const file_wrapper = /^(php:\/\/filter\/.*resource=|(file|zip|phar|glob|netdoc|compress\.[a-z0-9]+):(\/\/localhost)?|view-source:)?([\/\\]*[a-z]:[\/\\])?/;

# Java opens a file: URL behind others, as in jar:file:///etc/shadow.
const outer_schemes = /^([a-z][a-z0-9+.-]*:)+file:/;

# A server may take what follows these for an absolute path.
const absolute_within =
    /\/@[a-z]+\/|\/file:\/|[\/:]\/+(etc\/(passwd|shadow|hosts)|proc\/self\/)/;

const max_file_name = 1024;

function parameters_of(query: string): vector of string
	{
	local parameters = split_string_n(query, /&+/, F, 2000);

	spend(40 * |parameters|);
	return parameters;
	}

function add_value(readings: Readings, parameter: string, is_users: bool)
	{
	local halves = split_string1(parameter, /=/);
	local value = halves[-1];

	# A value with "../" is a traversal, and has been read as one.
	if ( value == /(https?|ftp):.*/ || climbing_value in value )
		return;

	if ( /:/ in value )
		value = sub(sub(value, outer_schemes, "file:"), file_wrapper, "/");

	for ( spelling in spellings_of(value) )
		{
		local name = resolve_segments(spelling)$path;

		if ( ( |halves| == 2 && ! is_users ) || /^\/(etc|proc)\// in name )
			add readings["value"][name];
		}
	}

function add_values(readings: Readings, query: string, is_users: bool)
	{
	local seen: set[string];

	for ( _, parameter in parameters_of(query) )
		if ( /[.\/\\]|id_/ in parameter
		    && parameter != free_text_parameter
		    && parameter !in seen
		    && ( |parameter| <= max_file_name || needs_resolving in parameter )
		    && spend(300 + |parameter|) )
			{
			add seen[parameter];
			add_value(readings, parameter, is_users);
			}
	}

# Adds the parts "site-path", "value" and "anywhere" to what read_target has found.
function read_request(method: string, target: string): Readings
	{
	local readings = read_target(target);
	local is_users = F;

	readings["site-path"] = set();
	readings["value"] = set();

	for ( path in readings["path"] )
		{
		local own = site_part(method, path);

		is_users = is_users || own != path;
		add readings["site-path"][own];
		}

	if ( absolute_within in last_path )
		{
		local found = match_pattern(last_path, absolute_within);
		local rest = last_path[found$off - 1 + ( found$str == /\/(@|file:).*/ ?
		    |found$str| : 1 ) :];

		add readings["traversal"][resolve_segments(sub(rest, /^[a-z]:/, ""))$path];
		readings["file"] = readings["file"] | readings["traversal"];
		}

	start_budget(|target|);

	for ( query in readings["query"] )
		add_values(readings, query, is_users);

	if ( work_left <= 0 )
		add readings["anomaly"]["over-complex"];

	readings["site-file"] = readings["site-path"] | readings["traversal"];
	readings["anywhere"] = readings["site-file"] | readings["value"];
	return readings;
	}
