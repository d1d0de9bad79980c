##! Turns a request target into what a server might make of it. Servers differ,
##! so a part can have several readings.

@load ./rules
@load ./budget

module Muster::URLs;

export {
	## By the part that a rule can name, and in lower case. The part "anomaly"
	## holds the names of the built-in rules that the target's form alone matches.
	type Readings: table[string] of set[string];

	## Decodes and resolves a request's target, as servers might.
	##
	## Returns: Sets of lower-case texts, by the part that a rule can name, such as "path".
	global read_target: function(target: string): Readings;
}

const max_decoding_rounds = 8;
const max_segments = 500;
const max_traversals = 64;
const max_host_length = 1024;

# Set when a target has more segments or traversals than are read.
global too_complex = F;

# The path that was read last: decoded, but not resolved.
global last_path = "";

const escape = /%([0-9a-f]{2}|u[0-9a-f]{4})/;
const overlong = /[\xc0\xc1][\x80-\xbf]|\xe0[\x80\x81][\x80-\xbf]|\xf0\x80[\x80\x81][\x80-\xbf]|\xc0[.\/]|\xc1\x1c/;
const wide_slash =
    /%u(2215|2216|2044|ff0f|ff3c)|\xe2\x88[\x95\x96]|\xef\xbc[\x8f\xbc]/;
const wide_dot = /%uff0e|\xef\xbc\x8e/;

# Where some servers stop reading a decoded path, while others skip the byte.
const terminator = /[\x00-\x1f?#]/;

# From a query value's first "../", in any spelling, to its end.
const climbing_value = /\.[\x00-\x1f]*\.[\x00-\x1f]*[\/\\;][^&=]*/;

# Whatever the functions below would change beyond one round of decoding.
const needs_resolving = /[%\\;\x00-\x1f\xc0\xc1\xff]|\xe0[\x80\x81]|\xf0\x80|\xe2\x88|\xef\xbc|(^|[^:])\/\/|\/\.|\.\./;

function replace(text: string, old: pattern, new: string): string
	{
	return old in text && spend(|text|) ? gsub(text, old, new) : text;
	}

function shorten_overlong(text: string): string
	{
	if ( overlong !in text || ! spend(2 * |text|) )
		return text;

	for ( sequence in find_all(text, overlong, 0) )
		if ( spend(100 + |text| / 8) )
			{
			local code = bytestring_to_count(sequence[-2 :]);

			text = subst_string(text, sequence, hexstr_to_bytestring(fmt("%02x", ( (
			    code & 0x100 ) >> 2 ) | ( code & 0x3f ))));
			}

	return text;
	}

function decode_once(text: string): string
	{
	# unescape_URI() drops the first of two percent signs, which hides "%%35c".
	if ( /%%/ in text && spend(|text|) )
		text = subst_string(subst_string(text, "%%", "%25%"), "%%", "%25%");

	return to_lower(unescape_URI(replace(text, /%25(25)+/, "%25")));
	}

# Undoes every layer of encoding, up to max_decoding_rounds.
function decode(text: string): string
	{
	local rounds = 0;

	text = to_lower(text);

	while ( T )
		{
		if ( /%u|[\x80-\xff]/ in text )
			text = to_lower(replace(replace(shorten_overlong(text), wide_slash, "/"),
			    wide_dot, "."));

		# The first round is always made, since every server makes it.
		if ( escape !in text
		    || ++rounds > max_decoding_rounds
		    || ( ! spend(|text| / 2) && rounds > 1 ) )
			break;

		text = decode_once(text);
		}

	return text;
	}

function unify_separators(path: string): string
	{
	return /[\\;]/ in path ? replace(replace(path, /\\/, "/"), /;[^\/]*/, "") :
	    path;
	}

type Resolved: record {
	path: string;
	leaves_root: bool &default=F;
};

# Works from the end, so that no padding in front can hide a file's name.
function resolve_segments(path: string): Resolved
	{
	if ( /^[^\/]|\/\/|\/\.+ *(\/|$)|[. ]$/ !in path )
		return Resolved($path=path == "" ? "/" : path);

	local segments = split_string_n(reverse(path), /\/+/, F, max_segments);
	local kept: vector of string = vector();
	local climbs = 0;

	spend(|path| + 40 * |segments|);

	if ( |segments| > max_segments )
		{
		segments[max_segments:] = vector();
		too_complex = T;
		}

	for ( _, segment in segments )
		{
		# Three or more dots are what is left of a traversal built to survive a filter.
		if ( segment == / *\.\.+/ )
			++climbs;
		else if ( segment == / *\.?/ )
			next;
		else if ( climbs > 0 )
			--climbs;
		else
			kept += segment;
		}

	local joined = "/" + reverse(join_string_vec(kept, "/"));

	# Windows ignores dots and spaces at the end of a name.
	if ( |kept| > 0 )
		joined = /\/\.* *$/ in path ? joined + "/" : rstrip(joined, ". ");

	return Resolved($path=joined, $leaves_root=climbs > 0);
	}

# A server may ignore a NUL or a newline, stop at it, or do so only in the file's name.
function spellings_of(text: string): set[string]
	{
	local path = unify_separators(text);

	if ( terminator !in text || ! spend(2 * |text|) )
		return set(path);

	local name_starts = |path| + 1 - strstr(reverse("/" + path), "/");
	local name_cut = replace(path[:name_starts], terminator, "_") + split_string1(
	    path[name_starts:], terminator)[0];

	return set(replace(path, /[\x00-\x1f]+/, ""), split_string1(path,
	    terminator)[0], name_cut);
	}

# How deep a script's directory lies is unknown, so a traversal is taken to reach the root.
function add_traversal(readings: Readings, text: string)
	{
	local first = strstr(text, "../");

	if ( first == 0 )
		return;

	for ( start in set(first + 1, |text| - strstr(reverse(text), "/..")) )
		if ( spend(400 + |text| / 4) )
			add readings["traversal"][resolve_segments(text[start:])$path];
	}

function add_query_traversals(readings: Readings, query: string)
	{
	if ( climbing_value !in query )
		return;

	local values = 0;

	spend(|query|);

	for ( value in find_all(query, climbing_value, 0) )
		{
		if ( ++values > max_traversals || work_left <= 0 )
			{
			too_complex = T;
			break;
			}

		for ( spelling in spellings_of(value) )
			add_traversal(readings, spelling);
		}
	}

function normalise_host(host: string): string
	{
	start_budget(|host|);
	return rstrip(sub(sub(decode(strip(host)), /^.*@/, ""), /:[0-9]*$/, ""), ".");
	}

function read_target(target: string): Readings
	{
	local readings: Readings = table();
	local authority = authority_of(target);

	for ( _, part in vector("path", "query", "target", "host", "traversal",
	    "anomaly") )
		readings[part] = set();

	if ( authority != "" )
		{
		add readings["host"][normalise_host(split_string1(authority, /\/\//)[1][
		    -max_host_length :])];
		target = target[|authority| :];
		}

	start_budget(|target|);
	too_complex = F;

	local query_starts = strstr(target, "?");
	local raw_path = query_starts == 0 ? target : target[: query_starts - 1];
	local path = decode(raw_path);
	local query = query_starts == 0 ? "" : decode(subst_string(target[query_starts:],
	    "+", " "));
	local leaves_root = F;

	last_path = unify_separators(path);

	for ( spelling in spellings_of(path) )
		{
		local resolved = resolve_segments(spelling);

		add readings["path"][resolved$path];
		add readings["target"][query_starts == 0 ? resolved$path : string_cat(
		    resolved$path, "?", query)];
		add_traversal(readings, spelling);
		leaves_root = leaves_root || resolved$leaves_root;
		}

	if ( query != "" )
		{
		add readings["query"][query];
		add_query_traversals(readings, query);
		}

	# Broken clients climb above the root too, but they spell it plainly.
	if ( leaves_root
	    && ! resolve_segments(subst_string(raw_path, "\\", "/"))$leaves_root )
		add readings["anomaly"]["disguised-traversal"];

	if ( too_complex || work_left <= 0 )
		add readings["anomaly"]["over-complex"];
	else if ( escape in path || escape in query )
		add readings["anomaly"]["over-encoded"];

	readings["file"] = readings["path"] | readings["traversal"];
	return readings;
	}
