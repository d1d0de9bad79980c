##! zeekctl muster.incidents and muster.ack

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
				Muster::Runtime::replace_file(reply_file, string_cat(fmt(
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

	local search = Muster::Incidents::begin_search(request?$prefix ? request$prefix :
	    [::]/0);
	local ages: vector of interval = vector();

	reply$comes_later = T;
	Muster::Runtime::in_slices("search " + request$id, function[
	    request, search, ages](): bool
		{
		if ( |ages| < |search$found| )
			ages += Muster::Runtime::time_zero - search$found[-1]$last;

		if ( Muster::Incidents::go_on(search) )
			return T;

		list_newest(request, search$found, ages);
		return F;
		});

	break;
	}

const ack_memory = 30days;
const closed_keys = "Muster/closed/";

# Most incidents have closed by the time that they are read.
event Muster::incident_logged(info: Muster::IncidentInfo)
	{
	if ( info$state == "closed" && info$priority != "background" )
		Muster::State::put(closed_keys + info$id, T, ack_memory);
	}

hook handle(request: Request, reply: Reply)
	{
	if ( request$command != "ack" )
		return;

	if ( request$incident !in Muster::Incidents::open_ids
	    && ! Muster::State::get(closed_keys + request$incident, bool)$valid )
		reply$error = fmt("%s is not open, nor has it closed above the background within 30 days; check the id",
		    request$incident);
	else if ( Muster::State::put(Muster::Incidents::acknowledged_keys +
	    request$incident, T, ack_memory) )
		log_command(request, request$incident);
	else
		reply$error = "the state store is full; see zeekctl muster.status";

	break;
	}
