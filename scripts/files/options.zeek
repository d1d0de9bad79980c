##! Finds settings that make no sense. Zeek's configuration framework reads "2h" as two
##! seconds, and drops a whole line for one bad element, so its files are read here too.

@load ./contents

module Muster::Files;

export {
	## The least and the most that an option may be. Intervals are in seconds.
	const limits: table[string] of vector of double = {
		["Muster::incident_idle_timeout"] = vector(1.0, 1e9),
		["Muster::incident_renotice_interval"] = vector(1.0, 1e9),
		["Muster::ledger_interval"] = vector(1.0, 1e9),
		["Muster::max_backlog"] = vector(1.0, 1e9),
		["Muster::max_incidents"] = vector(1.0, 1e9),
	} &redef;

	## Lets each part of Muster add what else is wrong with its settings.
	global checking_options: hook(found: vector of Problem);

	## Returns: What is wrong with the options' present values. The place is the option.
	global option_problems: function(): vector of Problem;
}

const number = /[0-9]+(\.[0-9]*)?/;
const prefix = /\[?[0-9a-fA-F:.]+\]?\/[0-9]{1,3}/;

type Form: record {
	value: pattern;
	example: string;
};

# By an option's type: what Zeek reads whole.
const forms: table[string] of Form = {
	["bool"] = Form($value=/[TF01]/, $example="T or F"),
	["count"] = Form($value=/[0-9]+/, $example="a whole number"),
	["double"] = Form($value=number, $example="a number"),
	["interval"] = Form($value=number,
	    $example="seconds with no unit, such as 7200"),
	["set[subnet]"] = Form($value=/(\(empty\))?/ | prefix &
	    /(,\[?[0-9a-fA-F:.]+\]?\/[0-9]{1,3})*/, $example="prefixes with only commas between them, such as 192.0.2.7/32,198.51.100.0/24"),
};

# The options that a line of a file was blamed for.
global misconfigured: set[string];

function limit_broken(name: string, value: double): string
	{
	if ( name !in limits
	    || ( value >= limits[name][0] && value <= limits[name][1] ) )
		return "";

	return value < limits[name][0] ? fmt("%s is %g; make it %g or more", name,
	    value, limits[name][0]) : fmt("%s is %g; make it %g or less", name,
	    value, limits[name][1]);
	}

function option_problems(): vector of Problem
	{
	local found: vector of Problem = vector();

	for ( name in limits )
		{
		local value = lookup_ID(name);
		local text = limit_broken(name, value is interval ? interval_to_double(value as
		    interval) : value is count ? ( value as count ) + 0.0 :
		    value as double);

		if ( text != "" && name !in misconfigured )
			found += Problem($place=name, $text=text);
		}

	hook checking_options(found);
	return found;
	}

function line_problem(name: string, value: string): string
	{
	if ( name !in global_options() )
		return fmt("there is no option %s that can change at run time; see docs/reference.md",
		    name[:80]);

	local kind = type_name(lookup_ID(name));

	if ( kind in forms && value != forms[kind]$value )
		return fmt("Zeek does not read '%s' as you meant it for %s; write %s", value[:60],
		    name, forms[kind]$example);

	return value == number ? limit_broken(name, to_double(value)) : "";
	}

function start_config(contents: Contents)
	{
	misconfigured = set();
	}

function parse_setting(row: Row, contents: Contents)
	{
	local words = split_string1(strip(row$cells["line"]), /[ \t]+/);
	local problem = starts_with(words[0], "Muster::") ? line_problem(words[0],
	    |words| > 1 ? words[1] : "") : "";

	if ( problem != "" )
		{
		add misconfigured[words[0]];
		warn(row$place, problem);
		}
	}

event zeek_init()
	{
	register(Format($paths_option="Config::config_files", $start=start_config,
	    $parse=parse_setting, $columns=vector(), $required_columns=set()));
	}
