##! Prints docs/reference.md from the scripts' own comments. `make reference` runs it.

@load ../scripts
@load ../scripts/respond

module Reference;

const introduction = "# Reference\n\nThese are all the public names of the module `Muster`. The page is made from the comments in the\nscripts by `make reference`. You set an option in local.zeek, as in\n`redef Muster::log_only = T;`, or at run time through Zeek's configuration framework. Those marked\n*fixed* change only with a deploy. The names from `respond/` need `@load muster/respond`.\n[logs.md](logs.md) describes the logs and their columns.";

const sections = vector("Notices", "Options", "Hooks and events", "Functions");

function section_of(id: script_id): string
	{
	if ( id$enum_constant )
		return id$type_name == "Notice::Type" ? "Notices" : "";

	if ( /^(hook|event)\(|PolicyHook/ in id$type_name )
		return "Hooks and events";

	if ( /^function\(/ in id$type_name )
		return "Functions";

	return id$redefinable ? "Options" : "";
	}

function cell(text: string): string
	{
	return subst_string(strip(gsub(text, /[ \t\n]+/, " ")), "|", "\\|");
	}

function default_of(id: script_id): string
	{
	local text = subst_string(gsub(cat(id$value), /[{}]|Muster::/, ""), ".0 ",
	    " ");

	return fmt("%s%s", cell(text) == "" ? "empty" : fmt("`%s`", cell(text)),
	    id$option_value ? "" : ", fixed");
	}

function row_of(name: string, id: script_id): string
	{
	local section = section_of(id);
	local text = cell(gsub(get_identifier_comments(name), /:zeek:see:|Muster::/,
	    ""));

	# The arguments' names begin paragraphs.
	for ( _, argument in find_all_ordered(text, /\. [a-z]+: /) )
		text = subst_string(text, argument, fmt(". *%s*: ", argument[2 : -2]));

	local folder = split_string(get_identifier_declaring_script(name), /\//)[-2];
	local short = name[|"Muster::"| :];

	if ( section == "Options" )
		return fmt("| `%s` | %s/ | %s | %s |", short, folder, default_of(id), text);

	if ( "PolicyHook" in id$type_name )
		short += "(rec, id, filter)";
	else if ( section != "Notices" )
		short += gsub(find_first(id$type_name, /\(.*\)/), /:[^,)]*/, "");

	return fmt("| `%s` | %s/ | %s |", short, folder, text);
	}

function by_folder(a: string, b: string): int
	{
	return strcmp(split_string(a, /\|/)[2] + a, split_string(b, /\|/)[2] + b);
	}

event zeek_init() &priority=10000
	{
	local rows: table[string] of vector of string &default_insert=vector();

	for ( name, id in global_ids() )
		if ( name == /Muster::[^:]+/ && id$exported && section_of(id) != "" )
			rows[section_of(id)] += row_of(name, id);

	print_raw(introduction, "\n");

	for ( _, section in sections )
		{
		sort(rows[section], by_folder);
		print_raw("\n## ", section, "\n\n", section == "Options" ?
		    "| Name | From | Default | Meaning |\n|---|---|---|---|\n" :
		    "| Name | From | Meaning |\n|---|---|---|\n",
		    join_string_vec(rows[section], "\n"), "\n");
		}
	}
