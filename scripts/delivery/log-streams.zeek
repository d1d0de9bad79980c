##! On the logger: the files of a log stream.

@load ./log-names

module Muster::Delivery;

# Zeek truncates a file that it opens. zeekctl archives one with this name when it stops.
function set_aside(filter: Log::Filter): bool
	{
	return ! writes_one_file(filter)
	    || file_size(file_of(filter, "")) <= 0
	    || rename(file_of(filter, ""), file_of(filter, strftime(".%Y-%m-%d-%H-%M-%S", current_time())));
	}

function filters_of(id: Log::ID): vector of Log::Filter
	{
	local filters: vector of Log::Filter = vector();

	for ( name in Log::get_filter_names(id) )
		filters += Log::get_filter(id, name);

	return filters;
	}

# Log::flush drops a failed writer, so that the next row opens a new one. But it leaves
# the writer's rotation timer behind, and Zeek crashes when that fires.
function can_drop_writers(id: Log::ID): bool
	{
	for ( _, filter in filters_of(id) )
		if ( filter$interv > 0secs )
			return F;

	return T;
	}
