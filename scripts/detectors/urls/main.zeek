##! Sensitive URLs: the notices and the settings.

@load base/protocols/http
@load ../../alarms
@load ../../core/clients

module Muster;

export {
	redef enum Notice::Type += {
		## A source asked for something sensitive: its first such request, or a worse one.
		Sensitive_URL,
		## A local server answered a sensitive request with what it asked for.
		Sensitive_URL_Served,
	};

	redef enum HTTP::Tags += {
		## The request matched one of Muster's rules.
		SENSITIVE_URL,
	};

	## Turns the URL detector on or off.
	option detect_urls = T;

	## Files with the columns "name part how value". They add to the built-in
	## rules, and are read again when they change.
	option url_rule_files: set[string] = {};

	## A request with no reply after this long alarms without a status.
	option reply_timeout = 10sec;

	## The bytes of a URI that muster_alarm.log keeps.
	option max_logged_uri = 1024;

	## A longer request target is not examined, and alarms as "oversized-target".
	option max_target_length = 32768;

	## Sensitive_URL_Served mails per server and day. Further leaks are named in summaries.
	option max_served_notices = 3;
}

redef probe_notes += {Sensitive_URL};
redef Notice::alarmed_types += {Sensitive_URL_Served};
redef Notice::emailed_types += {Sensitive_URL_Served};

redef Muster::Files::limits += {
	["Muster::reply_timeout"] = vector(1.0, 3600.0),
	["Muster::max_logged_uri"] = vector(16.0, 1e6),
	["Muster::max_target_length"] = vector(256.0, 1e9),
};

event zeek_init() &priority=5
	{
	register_detector("urls", set(Sensitive_URL));
	}
