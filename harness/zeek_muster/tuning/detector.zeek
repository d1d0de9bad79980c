##! Keeps a run on logged traffic to the detectors, and to the logs that are read.

@load ../config/answer

module MusterHarness;

# The connections are made up, so they say nothing of the capture.
redef Muster::check_health = F;

redef LogAscii::enable_utf_8 = F;

export {
	const http_ports: set[port] = {} &redef;
}

type Summary: record {
	requests: count;
	rule_files: set[string];
	exemption_files: set[string];
};

global requests = 0;

const wanted_logs = set(Muster::ALARM_LOG, Muster::INCIDENT_LOG,
    Muster::EXEMPTION_LOG, Notice::LOG);

event zeek_init() &priority=-1000
	{
	Analyzer::register_for_ports(Analyzer::ANALYZER_HTTP, http_ports);

	for ( id in Log::active_streams )
		if ( id !in wanted_logs )
			for ( name in copy(Log::get_filter_names(id)) )
				Log::remove_filter(id, name);
	}

event http_request(c: connection, method: string, original_URI: string,
    unescaped_URI: string, version: string)
	{
	++requests;
	}

# Just after Zeek has recorded the empty body. exchange.py writes the reason phrase.
event http_message_done(c: connection, is_orig: bool, stat: http_message_stat)
    &priority=4
	{
	if ( is_orig || ! c$http?$status_msg )
		return;

	local body = split_string(c$http$status_msg, / /);

	c$http$response_body_len = to_count(body[0]);

	if ( |body| > 1 )
		c$http$resp_mime_types = body[1:];
	}

event zeek_done()
	{
	answer(Summary($requests=requests, $rule_files=Muster::url_rule_files,
	    $exemption_files=Muster::exemption_files));
	}
