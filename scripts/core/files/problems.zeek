##! On the manager: lists what is wrong with the files, for `zeekctl muster.status`
##! and `zeek-muster check`.

@load ./watch
@load ./exemption-file
@load ./options

module Muster::Files;

export {
	type Problems: record {
		## Those of whole files come first.
		listed: vector of Problem &default=vector();
		## The number that were left out.
		more: count &default=0;
	};

	## limit: The most lines to list.
	global problems: function(limit: count &default=1000): Problems;
}

redef record Muster::Delivery::Status += {
	file_problems: Problems &optional;
};

const max_problems_in_status = 20;

# Lines with an end are looked at in turn, this many a second.
const ends_checked_at_once = 2000;
global ends_checked = 0;

function problems(limit: count): Problems
	{
	local result = Problems($more=unlisted_problems + |line_problems[limit:]|);

	for ( path, f in watched )
		if ( f$problem != "" )
			result$listed += Problem($place=path, $text=f$problem);

	result$listed += line_problems[:limit];
	return result;
	}

hook Muster::Runtime::each_second()
	{
	if ( ends_checked >= |index$ending| )
		ends_checked = 0;

	for ( _, place in index$ending[ends_checked : ends_checked +
	    ends_checked_at_once] )
		report_if_ended(index$lines[place]);

	ends_checked += ends_checked_at_once;
	}

hook Muster::Delivery::writing_status(status: Muster::Delivery::Status)
	{
	status$file_problems = problems(max_problems_in_status);
	status$file_problems$listed += option_problems();
	}
