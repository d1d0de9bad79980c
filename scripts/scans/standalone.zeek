##! The roles of the scan detector within one process, sharing one set of evidence.

@load ./observe
@load ./judge
@load ./report

module Muster;

function send_inquiry(inquiry: Inquiry, workers: set[string])
	{
	hold_inquiry(inquiry);
	}

function send_answer(inquiry: Inquiry, successes: table[addr] of Targets)
	{
	take_answer(inquiry$id, this_node, successes);
	}

function send_pardon(key: addr)
	{
	pardon_source(key);
	}

function send_wanted(wanted: Wanted)
	{
	learn_scanner(wanted);
	}
