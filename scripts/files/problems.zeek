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

# The exemptions that ended by this time have been reported.
global ends_reported = Muster::Runtime::time_zero;
global next_end = Muster::Runtime::time_zero;
const never = double_to_time(1e12);

function problems(limit: count): Problems
	{
	local result = Problems();
	local lines = line_problems[:limit];

	for ( path, f in watched )
		if ( f$problem != "" )
			result$listed += Problem($place=path, $text=f$problem);

	result$listed += lines;
	result$more = unlisted_problems + |line_problems| - |lines|;
	return result;
	}

# A trace may be of any date, so a line that has ended is no slip there.
function report_ended_exemptions()
	{
	local now = Muster::Runtime::now();

	if ( now < next_end || reading_traces() )
		return;

	next_end = never;

	for ( _, line in active$exemptions )
		if ( ! line?$until || line$until <= ends_reported )
			next;
		else if ( line$until <= now )
			warn(line$place, "until has passed, so the line exempts nothing; remove it, or give a later time in UTC");
		else if ( line$until < next_end )
			next_end = line$until;

	ends_reported = now;
	}

hook activated(contents: Contents) &priority=5
	{
	ends_reported = Muster::Runtime::time_zero;
	next_end = Muster::Runtime::time_zero;
	report_ended_exemptions();
	}

hook Muster::Runtime::each_second()
	{
	report_ended_exemptions();
	}

hook Muster::Delivery::writing_status(status: Muster::Delivery::Status)
	{
	status$file_problems = problems(max_problems_in_status);
	status$file_problems$listed += option_problems();
	}
