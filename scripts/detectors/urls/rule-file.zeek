##! Turns the lines of rule files into rules.

@load ./rules
@load ./default-rules
@load ./normalise
@load ./needles
@load ./regex-check
@load ./likely-mistakes

module Muster::URLs;

# What a column may hold, and what to say if it holds something else.
type Form: record {
	column: string;
	valid: pattern;
	advice: string;
};

const forms = vector(Form($column="name", $valid=/[a-z0-9][a-z0-9_.:-]{0,99}/i,
    $advice="is not valid; use letters, digits and - _ . :"), Form(
    $column="part", $valid=/path|query|target|host|file|traversal|value|site-path|site-file|anywhere/i, $advice="is unknown; write path, query, target, host, traversal, value, file, site-path, site-file or anywhere"),
    Form($column="how", $valid=/equals|prefix|suffix|contains|regex/i,
    $advice="is unknown; write equals, prefix, suffix, contains, regex or off"),
    Form($column="severity", $valid=/(low|medium|high)?/i,
    $advice="is unknown; write low, medium or high"), Form($column="method",
    $valid=/[A-Z_-]*/i,
    $advice="is not valid; write one like POST, and a line for each"), Form(
    $column="status",
    $valid=/([1-5]([0-9][0-9]|xx)( *, *[1-5]([0-9][0-9]|xx))*)?/i,
    $advice="is not valid; write one like 404 or 403,404,3xx"));

const max_value_length = 8192;

# Each rule takes up to 10 kB of every worker's memory.
const max_rules = 25000;

# A request with a needle is tried against all the regular expressions that have it.
const max_regexes_per_needle = 300;

function rule_problem(rule: Rule, cells: table[string] of string): string
	{
	for ( _, form in forms )
		if ( cells[form$column] != form$valid )
			return fmt("%s '%s' %s", form$column, cells[form$column][:60], form$advice);

	if ( rule$value == "" || |rule$value| > max_value_length )
		return fmt("the value is missing or over %d bytes; give a shorter one",
		    max_value_length);

	if ( rule?$host && rule$host != /(\*\.)?[\]\[a-z0-9_.:-]+/ )
		return fmt("host '%s' is not valid; write one like www.example.com or *.example.com",
		    rule$host[:60]);

	local problem = rule$how == "regex" ? regex_problem(rule$value) : "";

	if ( problem == "" && rule?$unless )
		problem = regex_problem(rule$unless);

	if ( problem != "" )
		return "in the regular expression, " + problem;

	if ( ( rule$how == "equals" || rule$how == "prefix" )
	    && rule$part != "query"
	    && rule$part != "host"
	    && rule$value[0] != "/" )
		return fmt("a %s starts with /, so this never matches; add the /", rule$part);

	return "";
	}

# A literal is compared with a normalised request, so it is normalised too.
function normalise_value(rule: Rule): string
	{
	local value = rule$value;

	if ( rule$part == "host" )
		return rule$how == "equals" ? normalise_host(value) : to_lower(value);

	if ( /[%\\+;\x80-\xff]|\/\// !in value )
		return to_lower(value);

	start_budget(|value|);

	local halves = rule$part == "query" ? vector("", value) : split_string1(value,
	    /\?/);
	local path = gsub(unify_separators(decode(halves[0])), /\/+/, "/");

	if ( |halves| == 1 )
		return path;

	return path + ( rule$part == "query" ? "" : "?" ) + decode(subst_string(
	    halves[1], "+", " "));
	}

function rule_in(cells: table[string] of string): Rule
	{
	local rule = Rule($name=to_lower(cells["name"]), $part=to_lower(cells["part"]),
	    $how=to_lower(cells["how"]), $value=cells["value"], $is_page=T);

	if ( rule$how != "regex" && |rule$value| <= max_value_length )
		rule$value = normalise_value(rule);

	if ( "severity" in cells )
		rule$severity = to_lower(cells["severity"]);

	if ( "method" in cells )
		rule$method = to_upper(cells["method"]);

	if ( "host" in cells )
		rule$host = normalise_host(cells["host"]);

	if ( "unless" in cells )
		rule$unless = cells["unless"];

	if ( "status" in cells )
		rule$status = subst_string(to_lower(cells["status"]), " ", "");

	return rule;
	}

hook Muster::Files::naming_rules(contents: Muster::Files::Contents, names: set[
    string])
	{
	for ( _, rules in vector(default_rules, contents$url_rules) )
		for ( _, rule in rules )
			add names[rule$name];
	}

function count_needles(rule: Rule, uses: table[string] of count): string
	{
	choose_needles(rule, uses);

	for ( needle in rule$how == "regex" ? rule$needles as set[string] :
	    string_set() )
		if ( ++uses[needle] > max_regexes_per_needle )
			return fmt("%d regular expressions already have no rarer literal text than '%s'; give this one text of its own, outside any brackets",
			    max_regexes_per_needle, needle);

	return "";
	}

# Of the version that is being read.
global switched_off: table[string] of string;
global needle_uses: table[string] of count &default=0;
global is_full = F;

function parse_rule(row: Muster::Files::Row, contents: Muster::Files::Contents)
	{
	if ( is_full && to_lower(row$cells["how"]) != "off" )
		return;

	local rule = rule_in(row$cells);

	if ( rule$how == "off" )
		{
		switched_off[rule$name] = row$place;
		return;
		}

	local problem = rule_problem(rule, row$cells);

	is_full = |contents$url_rules| >= max_rules;

	if ( is_full )
		problem = fmt("there are %d rules already, so this one and all after it are left out; remove some",
		    max_rules);

	if ( problem == "" )
		problem = count_needles(rule, needle_uses);

	if ( problem == "" )
		contents$url_rules += rule;

	if ( problem != "" || likely_mistake(rule) != "" )
		Muster::Files::warn(row$place, problem != "" ? problem : likely_mistake(
		    rule));
	}

hook Muster::Files::parsed(contents: Muster::Files::Contents)
	{
	local names: set[string];

	if ( |switched_off| > 0 )
		hook Muster::Files::naming_rules(contents, names);

	for ( name, place in switched_off )
		if ( name in names )
			add contents$rules_off[name];
		else
			Muster::Files::warn(place, fmt("there is no rule '%s' to turn off; check its spelling",
			    name[:60]));

	clear_table(switched_off);
	clear_table(needle_uses);
	is_full = F;
	}

event zeek_init()
	{
	Muster::Files::register(Muster::Files::Format(
	    $paths_option="Muster::url_rule_files", $parse=parse_rule,
	    $columns=vector("name", "part", "how", "value"),
	    $required_columns=set("name", "part", "how", "value"),
	    $optional_columns=vector("severity", "method", "host", "unless",
	    "status", "comment")));
	}
