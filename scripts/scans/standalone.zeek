##! The roles within one process, where they share one table of failures.

@load ./summaries
@load ./evaluate
@load ./report

module Muster::Scans;

hook send_query(query: Query, workers: set[string])
	{
	hold_query(query);
	}

hook send_answer(query: Query, successes: Successes)
	{
	take_answer(query$id, Muster::Runtime::this_node, successes);
	}

hook send_reset(key: addr)
	{
	reset_source(key);
	}

hook send_scanner(scanner: Scanner)
	{
	learn_scanner(scanner);
	}

# Incidents may have been restored.
event zeek_init()
	{
	for ( _, info in Muster::Incidents::open_incidents([::]/0) )
		if ( info$note in scan_notes )
			learn_scanner(scanner_of(info));
	}
