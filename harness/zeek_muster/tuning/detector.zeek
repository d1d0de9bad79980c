##! Keeps a run on logged traffic to the detectors, and to the logs that are read.

@load ../config/answer

module MusterHarness;

# The connections are made up, so they say nothing of the capture.
redef Muster::check_health = F;

# A trial's logs would not show what it would mail.
redef Muster::log_only = F;

redef LogAscii::enable_utf_8 = F;

type Summary: record {
	rule_files: set[string];
	exemption_files: set[string];
};

const wanted_logs = set(Muster::ALARM_LOG, Muster::INCIDENT_LOG,
    Muster::EXEMPTION_LOG, Muster::BLOCK_LOG, Muster::LEDGER_LOG, Notice::LOG);

event zeek_init() &priority=-1000
	{
	for ( id in copy(Log::active_streams) )
		if ( id !in wanted_logs )
			Log::disable_stream(id);

	# Payloads are zeros, on which these would only spend time. That of DNS decides when a connection ends.
	for ( analyzer in Analyzer::all_registered_ports() )
		if ( analyzer != Analyzer::ANALYZER_DNS )
			Analyzer::disable_analyzer(analyzer);
	}

event zeek_done()
	{
	answer(Summary($rule_files=Muster::url_rule_files,
	    $exemption_files=Muster::exemption_files));
	}
