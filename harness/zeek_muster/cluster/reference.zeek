##! Tells the harness which networks the loaded scripts made local or dark,
##! and how many content gaps and alarms the seed has of itself.

@load ./tunnels

module MusterHarness;

hook Muster::Runtime::stop_link() &priority=-1000
	{
	local out = open("site.txt");

	for ( net in Site::local_nets )
		print out, fmt("local %s", net);

	for ( net in Muster::dark_nets )
		print out, fmt("dark %s", net);

	print out, fmt("gaps %d", get_gap_stats()$gap_events);
	print out, fmt("raised %d", Muster::Delivery::current_report()$ledger$raised);
	close(out);

	# An orderly exit takes a fifth of the time on a small seed.
	if ( getenv("MUSTER_LOGS_WANTED") == "" )
		exit(0);
	}
