##! The active rules, indexed so that one pass over a request picks the few
##! that are worth evaluating.

@load ./rules
@load ./needles
@load ./values

module Muster::URLs;

type Matcher: record {
	rule: Rule;
	# Compiled on first use: most rules of a large set never become candidates.
	regex: pattern &optional;
	unless: pattern &optional;
	bytes_matched: count &default=0;
	# The last search that tried it. A rule can have several needles.
	tried_in: count &default=0;
};

type Index: record {
	by_glob: table[string] of vector of Matcher &default=table();
	# The same globs, as a list and compiled.
	globs: vector of string &default=vector();
	needles: opaque of paraglob &optional;
	# Rules with no literal text, which are candidates for every request.
	unindexed: vector of Matcher &default=vector();
	needs_hosts: bool &default=F;
};

global index = Index();

# Matches every target, decoded once, that needs more than this one look. For a few needles
# a pattern is much quicker than paraglob, and being literals they bound its size.
global needs_a_look = /.?/;
const max_needles_in_pattern = 1000;
const tree_depth = 3;

# Zeek's patterns grow with the input that they see and never shrink, so they are
# compiled afresh once they have been given this much of it, each or together.
const max_bytes_per_pattern = 100000;
const max_bytes_matched = 1000000;
global bytes_matched = 0;
global compiled: vector of Matcher;

global searches = 0;

# Paraglob reads its whole text again for each needle that it finds, so it gets pieces.
const max_piece = 512;

function add_glob(into: Index, glob: string, matcher: Matcher)
	{
	if ( glob in into$by_glob )
		into$by_glob[glob] += matcher;
	else
		{
		into$by_glob[glob] = vector(matcher);
		into$globs += glob;
		}
	}

function index_rule(into: Index, rule: Rule)
	{
	local matcher = Matcher($rule=rule);

	into$needs_hosts = into$needs_hosts || rule?$host || rule$part == "host";

	if ( "" in rule$needles as set[string] )
		into$unindexed += matcher;
	else
		for ( _, needle in rule$needles )
			{
			add_glob(into, "*" + needle + "*", matcher);

			# A parameter's value is read as if it began with a slash.
			if ( needle[0] == "/"
			    && ( rule$part == "value" || rule$part == "anywhere" ) )
				add_glob(into, "*=" + needle[1:] + "*", matcher);
			}
	}

# A regular expression for any of the texts, grouped by their first few bytes. What Zeek
# takes to learn a pattern goes with the alternatives that are open at once.
function as_tree(texts: set[string], depth: count): string
	{
	local endings: table[string] of set[string] &default_insert=set();
	local alternatives: vector of string = vector();

	for ( text in texts )
		add endings[depth > 0 ? text[0] : text][depth > 0 ? text[1:] : ""];

	for ( start, rests in endings )
		alternatives += convert_for_pattern(start) + ( "" in rests ? "" : as_tree(
		    rests, depth - 1) );

	return "(" + join_string_vec(alternatives, "|") + ")";
	}

function install(whole: Index)
	{
	local globs = whole$globs;

	index = whole;
	compiled = vector();
	index$needles = paraglob_init(globs);
	needs_a_look = /.?/;

	if ( |index$unindexed| > 0
	    || |globs| == 0
	    || |globs| > max_needles_in_pattern )
		return;

	local needles: set[string];

	for ( _, glob in globs )
		add needles[glob[1 : -1]];

	needs_a_look = needs_resolving | compile_regex(as_tree(needles, tree_depth));
	}

function compile_matcher(matcher: Matcher)
	{
	if ( ! matcher?$regex && ! matcher?$unless )
		compiled += matcher;

	matcher$bytes_matched = 0;

	if ( matcher$rule$how == "regex" )
		matcher$regex = compile_regex(matcher$rule$value);

	if ( matcher$rule?$unless )
		matcher$unless = compile_regex(matcher$rule$unless);
	}

function forget_patterns()
	{
	for ( _, matcher in compiled )
		{
		delete matcher$regex;
		delete matcher$unless;
		}

	compiled = vector();
	bytes_matched = 0;
	}

# An "unless" excuses a parameter and not the whole query, to which anyone can add one.
function not_excused(matcher: Matcher, text: string): string
	{
	if ( matcher$rule$part != "query" && matcher$rule$part != "target" )
		return "";

	local query_starts = matcher$rule$part == "query" ? 0 : strstr(text, "?");
	local parameters = parameters_of(text[query_starts:]);
	local kept: vector of string = vector();

	if ( matcher$rule$part == "target"
	    && ( query_starts == 0 || matcher$unless in text[:query_starts] || matcher$unless in text[: query_starts - 1] ) )
		return "";

	for ( _, parameter in parameters )
		if ( matcher$unless !in parameter
		    && matcher$unless !in string_cat(text[:query_starts], "&", parameter, "&")
		    && matcher$unless !in text[:query_starts] + parameter )
			kept += parameter;

	# What spans several parameters was written to excuse them together.
	return |kept| == |parameters| ? "" : text[:query_starts] + join_string_vec(
	    kept, "&");
	}

function matches_text(matcher: Matcher, text: string): bool
	{
	local rule = matcher$rule;

	if ( rule$how == "regex" || rule?$unless )
		{
		if ( bytes_matched > max_bytes_matched )
			forget_patterns();

		if ( ( ! matcher?$regex && ! matcher?$unless )
		    || matcher$bytes_matched > max_bytes_per_pattern )
			compile_matcher(matcher);

		matcher$bytes_matched += |text|;
		bytes_matched += |text|;
		}

	if ( matcher?$unless && matcher$unless in text )
		{
		text = not_excused(matcher, text);

		if ( text == "" )
			return F;
		}

	switch ( rule$how )
		{
		case "equals":
			return text == rule$value;
		case "prefix":
			return text[: |rule$value|] == rule$value;
		case "suffix":
			return text[-|rule$value| :] == rule$value;
		case "contains":
			return strstr(text, rule$value) > 0;
		}

	return matcher$regex in text;
	}

# One short reading is free, so that many rules with one needle alarm on no plain request.
function collect_matches(found: vector of Rule, matchers: vector of Matcher,
    readings: Readings, method: string, charged: bool)
	{
	for ( _, matcher in matchers )
		{
		local rule = matcher$rule;

		if ( matcher$tried_in == searches
		    || rule$part !in readings
		    || ( rule?$method && rule$method != method ) )
			next;

		matcher$tried_in = searches;

		local texts = readings[rule$part];

		for ( text in texts )
			if ( ( ! charged || ( |texts| == 1 && |text| <= max_piece ) || spend(100 +
			    |text| / 2) )
			    && matches_text(matcher, text) )
				{
				found += rule;
				break;
				}
		}
	}

# The globs of the needles that occur in the text.
function needles_in(text: string): vector of string
	{
	# Paraglob stops at a NUL.
	text = subst_string(text, "\x00", " ");

	if ( |text| <= max_piece )
		return paraglob_match(index$needles, text);

	local globs: set[string] = set() &ordered;
	local start = 0;

	while ( start < |text| && spend(max_piece / 2) )
		{
		for ( _, glob in paraglob_match(index$needles, text[start : start +
		    max_piece]) )
			if ( spend(max_piece) )
				add globs[glob];

		start += max_piece - max_needle_length;
		}

	return globs as vector of string;
	}

# The built-in rule of that name, unless it is off.
function anomaly_rules(name: string): vector of Rule
	{
	local found: vector of Rule = vector();

	if ( "*" + name + "*" in index$by_glob )
		for ( _, matcher in index$by_glob["*" + name + "*"] )
			if ( matcher$rule$part == "anomaly" )
				found += matcher$rule;

	return found;
	}

# The rules that match, but for any condition on the host.
function matching_rules(readings: Readings, method: string): vector of Rule
	{
	local found: vector of Rule = vector();
	local texts = "";

	for ( _, part in vector("anomaly", "host", "traversal", "value", "path",
	    "query") )
		if ( part in readings )
			for ( text in readings[part] )
				texts = string_cat(texts, text, " ");

	++searches;
	start_budget(|texts| / 8);

	local globs = needles_in(texts);
	local all_searched = work_left > 0;

	start_budget(|texts| / 8);

	for ( _, glob in globs )
		if ( spend(2000) )
			collect_matches(found, index$by_glob[glob], readings, method, T);

	if ( ! all_searched || work_left <= 0 )
		found += anomaly_rules("over-complex");

	collect_matches(found, index$unindexed, readings, method, F);
	return found;
	}
