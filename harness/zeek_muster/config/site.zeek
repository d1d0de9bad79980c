##! Tells the harness whether the scripts before it load Muster, and with which
##! files. It answers while it is parsed, so `zeek -a` need run none of them.

@load base/frameworks/config
@load base/frameworks/notice
@load ./answer

module MusterHarness;

type Answer: record {
	## Unset without Muster. Paths are in hex, since they need not be UTF-8.
	rules: vector of string &optional;
	exemptions: vector of string &optional;
	patterns: vector of string &optional;
	config_files: vector of string;
	notices: set[string];
	has_muster: bool &default=F;
	problems: table[string] of string &default=table();
};

function in_hex(paths: set[string]): vector of string
	{
	local texts: vector of string = vector();

	for ( path in paths )
		texts += bytestring_to_hexstr(path);

	return texts;
	}

function describe_site(): bool
	{
	local found = Answer($config_files=in_hex(Config::config_files),
	    $notices=enum_names(Notice::Type));

@ifdef ( Muster::exemption_files )
	found$has_muster = T;
	found$exemptions = in_hex(Muster::exemption_files);
@endif
@ifdef ( Muster::Files::option_problems )

	for ( _, problem in Muster::Files::option_problems() )
		found$problems[problem$place] = problem$text;
@endif
@ifdef ( Muster::url_rule_files )
	found$rules = in_hex(Muster::url_rule_files);
@endif

@ifdef ( Muster::login_pattern_files )
	found$patterns = in_hex(Muster::login_pattern_files);
@endif

	answer(found);
	return T;
	}

@if ( describe_site() )
@endif

global unread_config_files = |Config::config_files|;

# When Zeek does run, the files of the configuration framework may change the answer.
event Input::end_of_data(name: string, source: string)
	{
	if ( source in Config::config_files
	    && --unread_config_files == 0
	    && describe_site() )
		terminate();
	}
