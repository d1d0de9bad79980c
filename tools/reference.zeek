##! Prints docs/reference.md from the scripts' own comments. `make reference` runs it.

@load ../scripts
@load ../scripts/respond

module Reference;

const introduction = "# Reference\n\nThese are all the public names, without their `Muster::`. The page is made from the comments in the\nscripts by `make reference`. You set an option in local.zeek, as in\n`redef Muster::log_only = T;`, or at run time through Zeek's configuration framework. Those marked\n*fixed* change only with a deploy. The names from `respond/` need `@load muster/respond`.\n[logs.md](logs.md) says when each log gets a row.";

const sections = vector("Notices", "Options", "Hooks and events", "Functions",
    "Types and constants", "Helpers for detectors");

# All that the module Muster exports is public. Of its inner modules, and of the fields
# that they add to Zeek's records, these are. A detector's folder may use no others.
const helpers: set[string] = {
	"Muster::Clients::alarm_for_request",
	"Muster::Clients::is_local_server",
	"Muster::Clients::requester",
	"Muster::Counting::connections",
	"Muster::Counting::learn_service",
	"Muster::Counting::told",
	"Muster::Counting::max_services_per_host",
	"Muster::Counting::service_hosts",
	"Muster::Counting::services",
	"Muster::Counting::services_are_known",
	"Muster::Counting::some_of",
	"Muster::Counting::waits_for_announcements",
	"Muster::Delivery::Report",
	"Muster::Delivery::activity_observed",
	"Muster::Delivery::raise_notice",
	"Muster::Delivery::reporting",
	"Muster::Files::Contents",
	"Muster::Files::Format",
	"Muster::Files::Row",
	"Muster::Files::activated",
	"Muster::Files::is_exempt",
	"Muster::Files::limits",
	"Muster::Files::naming_rules",
	"Muster::Files::parsed",
	"Muster::Files::register",
	"Muster::Files::warn",
	"Muster::Incidents::describing",
	"Muster::Incidents::notice_again",
	"Muster::Incidents::open_incidents",
	"Muster::Runtime::Cap",
	"Muster::Runtime::add_entry",
	"Muster::Runtime::evictions",
	"Muster::Runtime::expire",
	"Muster::Runtime::follow_options",
	"Muster::Runtime::in_slices",
	"Muster::Runtime::is_local",
	"Muster::Runtime::is_manager",
	"Muster::Runtime::is_worker",
	"Muster::Runtime::later",
	"Muster::Runtime::multicast_and_broadcast",
	"Muster::Runtime::new_cap",
	"Muster::Runtime::new_id",
	"Muster::Runtime::now",
	"Muster::Runtime::number_at",
	"Muster::Runtime::part_of",
	"Muster::Runtime::plural",
	"Muster::Runtime::rare_connection",
	"Muster::Runtime::source_key",
	"Muster::Runtime::stop_detectors",
	"Muster::Runtime::switch_events",
	"Muster::Runtime::time_zero",
	"Muster::Runtime::transport_bytes",
	"Muster::Runtime::warn",
	"Muster::Scans::counted_uid",
	"Muster::State::erase",
	"Muster::State::fullness",
	"Muster::State::get",
	"Muster::State::get_all",
	"Muster::State::get_or",
	"Muster::State::keys",
	"Muster::State::put",
	"Muster::State::restored",
	"Muster::State::take_turn",
	"Muster::URLs::is_users_file",
	"Muster::URLs::read_target",
	"Muster::Web::counts_pages",
	"Muster::Web::max_plain_target",
	"Muster::Web::notable_targets",
	"Muster::Web::page_sampled",
	"Muster::Web::page_counter",
	"Muster::Web::reply_seen",
	"Muster::Web::request_logged",
	"Muster::Web::request_seen",
	"Muster::Web::suspect",
	"Muster::Web::watch",
	"HTTP::Info$muster_host",
	"HTTP::Info$muster_log",
	"HTTP::Info$muster_matched",
	"HTTP::Info$muster_suspect",
	"HTTP::Info$muster_target",
	"HTTP::State$muster_is_notable",
	"HTTP::State$muster_out_of_step",
	"connection$muster_sender",
};

const logs: table[string] of string = {
	["muster_alarm.log"] = "Muster::Alarm",
	["muster_incident.log"] = "Muster::IncidentInfo",
	["muster_ledger.log"] = "Muster::Ledger",
	["muster_block.log"] = "Muster::BlockInfo",
	["muster_operator.log"] = "Muster::OperatorInfo",
	["muster_exemption.log"] = "Muster::ExemptionInfo",
} &ordered;

function section_of(name: string, id: script_id): string
	{
	if ( name in helpers )
		return "Helpers for detectors";

	if ( name != /Muster::[^:]+/ || id$type_name == "Log::ID" )
		return "";

	if ( id$enum_constant )
		return id$type_name == "Notice::Type" ? "Notices" : "Types and constants";

	if ( /^(hook|event)\(|PolicyHook/ in id$type_name )
		return "Hooks and events";

	if ( /^function\(/ in id$type_name )
		return "Functions";

	return id$redefinable ? "Options" : "Types and constants";
	}

function cell(text: string): string
	{
	text = gsub(text, /:zeek:see:|Muster::/, "");
	return subst_string(strip(gsub(text, /[ \t\n]+/, " ")), "|", "\\|");
	}

function arguments_of(signature: string): string
	{
	local names: vector of string = vector();

	for ( _, found in find_all_ordered(signature, /[( ][a-z_]+:[^:]/) )
		names += found[1 : -2];

	return fmt("(%s)", join_string_vec(names, ", "));
	}

function default_of(id: script_id): string
	{
	local text = subst_string(gsub(cat(id$value), /[{}]/, ""), ".0 ", " ");

	# A set's order changes from run to run.
	if ( starts_with(id$type_name, "set[") )
		text = join_string_vec(sort(split_string(cell(text), /, /), strcmp), ", ");

	return fmt("%s%s", cell(text) == "" ? "empty" : fmt("`%s`", cell(text)),
	    id$option_value ? "" : ", fixed");
	}

function folder_of(script: string): string
	{
	return split_string(script, /\//)[-2];
	}

function row_of(name: string, id: script_id): string
	{
	local section = section_of(name, id);
	local text = cell(get_identifier_comments(name));

	# The arguments' names begin paragraphs.
	for ( _, argument in find_all_ordered(text, /\. [a-z]+: /) )
		text = subst_string(text, argument, fmt(". *%s*: ", argument[2 : -2]));

	local folder = folder_of(get_identifier_declaring_script(name));
	local short = name[|"Muster::"| :];

	if ( section == "Options" )
		return fmt("| `%s` | %s/ | %s | %s |", short, folder, default_of(id), text);

	if ( "PolicyHook" in id$type_name )
		short += "(rec, id, filter)";
	else if ( /^(hook|event|function)\(/ in id$type_name )
		short += arguments_of(id$type_name);

	return fmt("| `%s` | %s/ | %s |", short, folder, text);
	}

function by_folder(a: string, b: string): int
	{
	return strcmp(split_string(a, /\|/)[2] + a, split_string(b, /\|/)[2] + b);
	}

function print_columns(log: string, record_type: string)
	{
	print_raw("\n### ", log, "\n\n");

	for ( name, field in record_fields(record_type) )
		if ( field$log )
			{
			local text = cell(get_record_field_comments(cat(record_type, "$", name)));

			print_raw("- `", name, text == "" ? "`" : "`: ", text, "\n");
			}
	}

event zeek_init() &priority=10000
	{
	local rows: table[string] of vector of string &default_insert=vector();

	local ids = global_ids();

	for ( name, id in ids )
		if ( id$exported && section_of(name, id) != "" )
			rows[section_of(name, id)] += row_of(name, id);

	for ( name in helpers )
		if ( "$" in name )
			rows["Helpers for detectors"] += fmt("| `%s` | %s/ | %s |", name, folder_of(
			    get_record_field_declaring_script(name)), cell(
			    get_record_field_comments(name)));
		else if ( name !in ids || ! ids[name]$exported )
			Reporter::fatal(fmt("%s is promised, but no script exports it", name));

	print_raw(introduction, "\n");

	for ( _, section in sections )
		{
		sort(rows[section], by_folder);
		print_raw("\n## ", section, "\n\n", section == "Options" ?
		    "| Name | From | Default | Meaning |\n|---|---|---|---|\n" :
		    "| Name | From | Meaning |\n|---|---|---|\n",
		    join_string_vec(rows[section], "\n"), "\n");
		}

	print_raw("\n## Log columns\n");

	for ( log, record_type in logs )
		print_columns(log, record_type);
	}
