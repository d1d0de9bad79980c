##! The roles within one process, where they share one table of failures.

@load ./summaries
@load ./evaluate
@load ./report

module Muster::Scans;

hook send_probe(key: addr, probe: Probe)
	{
	await_review(key, probe);
	}

hook send_learned(learned: Learned)
	{
	take_learned(learned);
	}

hook send_query(query: Query, workers: set[string])
	{
	hold_query(query);
	}

hook send_answers(query: Query, answers: Answers)
	{
	take_answers(query$id, Muster::Runtime::this_node, answers);
	}

hook send_reset(key: addr)
	{
	reset_source(key);
	}

# These wait, so that Muster::observe is not called from within itself. ZAM would crash.
global new_scanners: vector of Scanner;

hook send_scanner(scanner: Scanner)
	{
	new_scanners += scanner;
	}

function learn_new_scanners()
	{
	for ( _, scanner in new_scanners )
		learn_scanner(scanner);

	resize(new_scanners, 0);
	}

hook Muster::Runtime::tick() &priority=-5
	{
	if ( |new_scanners| > 0 )
		learn_new_scanners();
	}

# Incidents may have been restored.
event zeek_init()
	{
	for ( _, info in Muster::Incidents::open_incidents([::]/0) )
		if ( info$note in scan_notes )
			learn_scanner(scanner_of(info));
	}

# Before the deferred failures are passed on, of which a scanner's are not needed.
hook Muster::Runtime::stop_detectors() &priority=3
	{
	close_all_queries();
	learn_new_scanners();
	}

hook Muster::Runtime::stop_detectors() &priority=-3
	{
	learn_new_scanners();
	}
