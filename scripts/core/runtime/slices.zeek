##! Long jobs go in slices, between which the node reads its packets and messages.

module Muster::Runtime;

export {
	## Starts a long job, between whose slices the node does its other work, unless one of that name is under way.
	##
	## step: Does a little, and returns true while there is more to do.
	global in_slices: function(name: string, step: function(): bool);

	## The jobs that wait for their next slice.
	global jobs: table[string] of function(): bool;
}

const slice_length = 15msec;

global slice_due: event(name: string);

function in_slices(name: string, step: function(): bool)
	{
	if ( name in jobs )
		return;

	local deadline = current_time() + slice_length;

	# A trace can wait, and its results must not depend on the machine's speed.
	while ( step() )
		if ( current_time() > deadline
		    && ( reading_live_traffic() || ! reading_traces() )
		    && ! zeek_is_terminating() )
			{
			jobs[name] = step;
			schedule slice_length { slice_due(name) };
			return;
			}
	}

event slice_due(name: string)
	{
	local step = jobs[name];

	delete jobs[name];
	in_slices(name, step);
	}
