##! Refuses values that are out of range, and finds other settings that make no sense.
##! Zeek's configuration framework reads "2h" as two
##! seconds, and drops a whole line for one bad element, so its files are read here too.

@load ./contents

module Muster::Files;

export {
	## The least and the most that an option may be. Intervals are in seconds. Any other of
	## Muster's numbers may be from 0 to 1e9.
	const limits: table[string] of vector of double = {
		["Muster::incident_idle_timeout"] = vector(1.0, 1e9),
		["Muster::incident_renotice_interval"] = vector(1.0, 1e9),
		["Muster::ledger_interval"] = vector(1.0, 1e9),
		["Muster::max_backlog"] = vector(1.0, 1e9),
		["Muster::max_incidents"] = vector(1.0, 1e9),
		["Muster::logger_patience"] = vector(1.0, 1e9),
		["Muster::node_patience"] = vector(1.0, 1e9),
	} &default=vector(0.0, 1e9) &redef;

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

function is_limited(name: string): bool
	{
	return ( name in limits || starts_with(name, "Muster::") )
	    && type_name(lookup_ID(name)) == /count|double|interval/;
	}

function as_number(value: any): double
	{
	return value is interval ? interval_to_double(value as interval) : value is
	    count ? ( value as count ) + 0.0 : value as double;
	}

function limit_broken(name: string, value: double): string
	{
	return value >= limits[name][0] && value <= limits[name][1] ? "" : value >
	    limits[name][1] ? fmt("%s is %g; make it %g or less", name, value,
	    limits[name][1]) : fmt("%s is %g; make it %g or more", name, value,
	    limits[name][0]);
	}

function option_problems(): vector of Problem
	{
	local found: vector of Problem = vector();

	for ( name in global_options() )
		if ( is_limited(name)
		    && limit_broken(name, as_number(lookup_ID(name))) != "" )
			found += Problem($place=name, $text=limit_broken(name, as_number(lookup_ID(
			    name))));

	hook checking_options(found);
	return found;
	}

function refuse_if_broken(name: string, value: any): any
	{
	if ( limit_broken(name, as_number(value)) == "" )
		return value;

	Muster::Runtime::warn(fmt("Muster: %s. It stays %s", limit_broken(name,
	    as_number(value)), lookup_ID(name)));
	return lookup_ID(name);
	}

# A script's own setting has no earlier value to stay at, so it gets the nearest limit.
function enforce_limits(name: string, value: any)
	{
	local nearest = max_double(limits[name][0], min_double(as_number(value),
	    limits[name][1]));

	Option::set_change_handler(name, refuse_if_broken, 100);

	if ( nearest == as_number(value) )
		return;

	Muster::Runtime::warn(fmt("Muster: %s. The limit is in force", limit_broken(
	    name, as_number(value))));

	if ( value is count )
		Option::set(name, double_to_count(nearest));
	else if ( value is interval )
		Option::set(name, nearest * 1sec);
	else
		Option::set(name, nearest);
	}

event zeek_init() &priority=1000
	{
	for ( name in global_options() )
		if ( is_limited(name) )
			enforce_limits(name, lookup_ID(name));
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

	return is_limited(name) ? limit_broken(name, to_double(value)) : "";
	}

function parse_setting(row: Row, contents: Contents)
	{
	local words = split_string1(strip(row$cells["line"]), /[ \t]+/);
	local problem = starts_with(words[0], "Muster::") ? line_problem(words[0],
	    |words| > 1 ? words[1] : "") : "";

	if ( problem != "" )
		warn(row$place, problem);
	}

event zeek_init()
	{
	register(Format($paths_option="Config::config_files", $parse=parse_setting,
	    $columns=vector(), $required_columns=set()));
	}
