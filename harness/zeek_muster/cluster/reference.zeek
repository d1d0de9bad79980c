##! Tells the harness which networks the loaded scripts made local or dark,
##! and how many content gaps and alarms the seed has of itself.

module Muster;

event zeek_done() &priority=-1000
	{
	local out = open("site.txt");

	for ( net in Site::local_nets )
		print out, fmt("local %s", net);

	for ( net in dark_nets )
		print out, fmt("dark %s", net);

	print out, fmt("gaps %d", get_gap_stats()$gap_events);
	print out, fmt("raised %d", ledger$raised);
	close(out);

	# An orderly exit takes a fifth of the time on a small seed.
	if ( getenv("MUSTER_LOGS_WANTED") == "" )
		exit(0);
	}
