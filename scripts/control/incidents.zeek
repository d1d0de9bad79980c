##! zeekctl muster.incidents

@load ./requests

module Muster::Control;

redef record Reply += {
	incidents: vector of Muster::IncidentInfo &optional;
	total: count &optional;
};

# Listing more would hold up the manager.
const max_listed = 10000;

hook handle(request: Request, reply: Reply)
	{
	if ( request$command != "incidents" )
		return;

	local found = Muster::Incidents::open_incidents(request?$prefix ?
	    request$prefix : [::]/0);
	local ages: vector of interval = vector();

	for ( _, info in found )
		ages += Muster::Runtime::time_zero - info$last;

	reply$total = |found|;
	reply$incidents = vector();

	for ( _, place in order(ages)[:max_listed] )
		reply$incidents += Muster::Incidents::with_counts(found[place]);

	break;
	}
