##! On the logger: tells its next run which of the manager's rows are in the log.
##!
##! A manager sends again the rows for which it has saved no ack: its last ones, and any
##! after a crash. Until then, an empty directory marks notices and last rows as written.

@load ./batches

module Muster::Delivery;

# By path: for the write that is under way, and for earlier ones.
global marks_due: table[string] of Muster::Link::Envelope;
global marks_made: table[string] of Muster::Link::Envelope;

# Last rows come again from the manager's next run, which a mark must outlast.
global runs_ended: set[string] &create_expire=1day;

# Each failure is a warning in reporter.log, so there is a pause after one.
global marks_paused_until = Muster::Runtime::time_zero;

function marks_directory(): string
	{
	return Muster::state_dir == "" ? "." : Muster::state_dir;
	}

function needs_writing(own: OwnRows, envelope: Muster::Link::Envelope): bool
	{
	if ( ! own$are_last && ( Muster::state_dir == "" || |own$notices| == 0 ) )
		return T;

	local path = fmt("%s/written-%s", marks_directory(), own$id);

	marks_due[path] = envelope;

	if ( own$are_last && envelope$run in own$id )
		add runs_ended[envelope$run];

	return file_size(path) < 0;
	}

function mark_notices_written()
	{
	for ( path, envelope in marks_due )
		if ( current_time() < marks_paused_until )
			break;
		else if ( mkdir(marks_directory()) && mkdir(path) )
			marks_made[path] = envelope;
		else
			marks_paused_until = current_time() + 1hr;

	clear_table(marks_due);
	}

hook Muster::Link::caught_up(poll: Muster::Link::Poll)
	{
	if ( poll$envelope$link != "rows" )
		return;

	for ( path, envelope in copy(marks_made) )
		if ( envelope$run !in runs_ended
		    && ( envelope$run != poll$envelope$run || envelope$seq <= poll$envelope$acked ) )
			{
			delete marks_made[path];

			if ( file_size(path) >= 0 )
				rmdir(path);
			}
	}
