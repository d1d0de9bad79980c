##! Turns the lines of exemption files into exemptions.

@load ./exemptions

module Muster::Files;

export {
	## Runs on the manager before exemptions are parsed. A detector adds the
	## names of its rules, so that a misspelt one is reported.
	global naming_rules: hook(contents: Contents, names: set[string]);

	## Returns: The prefix, or nothing if the text is no address or prefix.
	global prefix_in: function(text: string): vector of subnet;

	## For a text that is a prefix.
	global has_host_bits: function(text: string): bool;
}

# What the column "rule" may hold.
global rule_names: set[string];
global named_version = 0;

const iso_date = /[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])/;
const iso_time = /[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?Z?/;

function prefix_in(text: string): vector of subnet
	{
	local parts = split_string1(gsub(text, /[\]\[]/, ""), /\//);

	if ( parts[0] != /[0-9a-fA-F:.]+/
	    || ! is_valid_ip(parts[0])
	    || ( |parts| == 2 && ( parts[1] != /[0-9]{1,3}/ || to_count(parts[1]) > |to_addr(parts[0])| ) ) )
		return vector();

	return vector(mask_addr(to_addr(parts[0]), |parts| == 2 ? to_count(parts[1]) :
	    |to_addr(parts[0])|));
	}

function address_in(text: string): addr
	{
	return to_addr(split_string1(gsub(text, /[\]\[]/, ""), /\//)[0]);
	}

function has_host_bits(text: string): bool
	{
	return "/" in text && address_in(text) != subnet_to_addr(prefix_in(text)[0]);
	}

# As in 203.0.113.24/2, for /32. No site has a network that wide.
function has_lost_digit(text: string): bool
	{
	return has_host_bits(text)
	    && narrowness(prefix_in(text)[0]) < ( is_v4_addr(address_in(text)) ? 8 : 16 );
	}

# Empty if the text is no list of ports. A bare number means TCP and UDP.
function ports_in(text: string): set[port]
	{
	local ports: set[port];

	for ( _, item in split_string(to_lower(text), / *, */) )
		{
		if ( item != /[0-9]{1,5}(\/(tcp|udp|icmp))?/
		    || to_count(find_first(item, /[0-9]+/)) > 65535 )
			return set();

		if ( "/" in item )
			add ports[to_port(item)];
		else
			ports += set(count_to_port(to_count(item), tcp), count_to_port(to_count(
			    item), udp));
		}

	return ports;
	}

# In UTC, whatever the manager's time zone. A bare date lasts through that day.
# Gives 0 if the text is no time.
function time_in(text: string): time
	{
	if ( text == /[0-9]{9,11}(\.[0-9]+)?/ )
		return double_to_time(to_double(text));

	if ( text[:10] != iso_date
	    || ( |text| > 10 && text[10:] != iso_time )
	    || text < "1971" )
		return Muster::Runtime::time_zero;

	# Years are counted from March, which puts the leap day last.
	local month = ( to_count(text[5:7]) + 9 ) % 12;
	local year = to_count(text[:4]) - month / 10;
	local days = year * 365 + year / 4 - year / 100 + year / 400 + ( month * 306 + 5 ) / 10
	    + to_count(text[8:10]) - 719469;
	local seconds = |text| == 10 ? 86400 : to_count(text[11:13]) * 3600 + to_count(
	    text[14:16]) * 60 + ( |text| >= 19 ? to_count(text[17:19]) : 0 );

	return double_to_time(days * 86400 + seconds);
	}

# Fills in the exemption, or says what is wrong with the row.
function read_exemption(cells: table[string] of string, exemption: Exemption)
    : string
	{
	for ( _, side in vector("src", "dst") )
		if ( side in cells && |prefix_in(cells[side])| == 0 )
			return fmt("%s '%s' is no address; write one like 192.0.2.7 or 192.0.2.0/24, or -",
			    side, cells[side][:60]);
		else if ( side in cells && has_lost_digit(cells[side]) )
			return fmt("%s '%s' would exempt all of %s; write %s alone, or correct the length",
			    side, cells[side], prefix_in(cells[side])[0],
			    address_in(cells[side]));

	if ( "src" in cells )
		exemption$src = prefix_in(cells["src"])[0];

	if ( "dst" in cells )
		exemption$dst = prefix_in(cells["dst"])[0];

	if ( "port" in cells )
		{
		exemption$ports = ports_in(cells["port"]);

		if ( |exemption$ports| == 0 )
			return fmt("port '%s' is no port; write one like 443 or 53/udp, or -",
			    cells["port"][:60]);
		}

	if ( "rule" in cells )
		{
		exemption$rule = to_lower(cells["rule"]);

		if ( exemption$rule !in rule_names )
			return fmt("there is no rule '%s'; write the name of a rule, detector or notice, or blocks, or -",
			    cells["rule"][:60]);
		}

	if ( "until" in cells )
		{
		exemption$until = time_in(cells["until"]);

		if ( exemption$until == Muster::Runtime::time_zero )
			return fmt("until '%s' is no date; write one like 2030-12-31 or 2030-12-31T18:00, or -",
			    cells["until"][:60]);
		}

	if ( "src" !in cells
	    && "dst" !in cells
	    && "port" !in cells
	    && "rule" !in cells )
		return "this would exempt everything; name a src, dst, port or rule";

	if ( exemption$src != any_address
	    && exemption$dst != any_address
	    && is_v4_subnet(exemption$src) != is_v4_subnet(exemption$dst) )
		return "one of src and dst is IPv4 and the other IPv6, so nothing matches; give each its own line";

	if ( exemption$rule == "blocks"
	    && ( exemption$dst != any_address || "port" in cells ) )
		return "a block covers all targets, so this line prevents none; write - for dst and port";

	return "";
	}

function advise_on(place: string, cells: table[string] of string,
    exemption: Exemption)
	{
	for ( _, side in vector("src", "dst") )
		if ( side in cells && has_host_bits(cells[side]) )
			report_problem(Problem($advice=T, $place=place, $text=fmt("%s '%s' exempts all of %s; write that, or the address alone",
			    side, cells[side], prefix_in(cells[side])[0])));

	if ( subnet_width(exemption$src) == 0
	    && subnet_width(exemption$dst) == 0
	    && "port" !in cells
	    && "rule" !in cells )
		report_problem(Problem($advice=T, $place=place, $text="this exempts every address; name a narrower src or dst, a port or a rule"));

	if ( "until" in cells && cells["until"][5:10] == /02-3.|(04|06|09|11)-31/ )
		report_problem(Problem($advice=T, $place=place, $text=fmt("until '%s' is no day of that month, and runs into the next; correct it",
		    cells["until"])));
	}

# The rule files have been parsed by the time of the first exemption.
function name_rules(contents: Contents)
	{
	rule_names = set("urls", "scans", "blocks") | table_values(
	    Muster::Runtime::detector_of) as vector of string as set[string];

	for ( note in enum_names(Notice::Type) )
		add rule_names[to_lower(note)];

	named_version = contents$version;
	hook naming_rules(contents, rule_names);
	}

# A trace may be of any date, so a line that has ended is no mistake there.
function report_if_ended(line: Exemption)
	{
	if ( ! line?$until
	    || line?$has_ended
	    || line$until > Muster::Runtime::now()
	    || reading_traces() )
		return;

	line$has_ended = T;
	warn(line$place, "until has passed, so the line exempts nothing; remove it, or give a later time in UTC");
	}

function parse_exemption(row: Row, contents: Contents)
	{
	if ( named_version != contents$version )
		name_rules(contents);

	local exemption = Exemption($place=row$place);
	local problem = read_exemption(row$cells, exemption);

	if ( problem != "" )
		{
		warn(row$place, problem);
		return;
		}

	++contents$exemptions;
	add_line(exemption);
	advise_on(row$place, row$cells, exemption);

	report_if_ended(exemption);
	}

global exemption_format = Format($paths_option="Muster::exemption_files",
    $parse=parse_exemption, $columns=vector("src", "dst", "port", "rule",
    "until", "comment"), $required_columns=set("src"), $json_column="src");

event zeek_init() &priority=-5
	{
	register(exemption_format);
	}
