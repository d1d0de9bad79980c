##! zeekctl muster.incidents

@load ./requests

module Muster::Control;

const max_listed = 10000;

# Even writing the JSON at once would hold the manager up.
function list_newest(request: Request, found: vector of Muster::IncidentInfo,
    ages: vector of interval)
	{
	local places = order(ages)[:max_listed];
	local rows: vector of string = vector();

	Muster::Runtime::in_slices("list " + request$id,
		function[request, found, places, rows](): bool
			{
			if ( |rows| < |places| )
				{
				rows += to_json(Muster::Incidents::with_counts(found[places[|rows|]]));
				return T;
				}

			# Later, it could replace the reply to another request.
			if ( current_time() < request$deadline )
				Muster::Delivery::replace_file(reply_file, string_cat(fmt(
				    "{\"id\":%s,\"total\":%d,\"incidents\":[",
				    to_json(request$id), |found|),
				    join_string_vec(rows, ","), "]}"));

			return F;
			});
	}

hook handle(request: Request, reply: Reply)
	{
	if ( request$command != "incidents" )
		return;

	local found: vector of Muster::IncidentInfo = vector();
	local ages: vector of interval = vector();
	local step = Muster::Incidents::search(request?$prefix ? request$prefix : [::]/0,
	    function[found, ages](info: Muster::IncidentInfo)
		{
		found += info;
		ages += Muster::Runtime::time_zero - info$last;
		});

	reply$comes_later = T;
	Muster::Runtime::in_slices("search " + request$id, function[
	    request, found, ages, step](): bool
		{
		if ( step() )
			return T;

		list_newest(request, found, ages);
		return F;
		});

	break;
	}
