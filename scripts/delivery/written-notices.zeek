##! On the logger: tells its next run which of the manager's notices are in the log.
##!
##! If both crash before the manager has saved the logger's ack, the manager sends
##! those rows again. Until the ack is saved, an empty directory marks them as written.

@load ./batches

module Muster::Delivery;

# By path: for the write that is under way, and for earlier ones.
global marks_due: table[string] of Muster::Link::Envelope;
global marks_made: table[string] of Muster::Link::Envelope;

# Each failure is a warning in reporter.log, so there is a pause after one.
global marks_paused_until = Muster::Runtime::time_zero;

function needs_writing(own: OwnRows, envelope: Muster::Link::Envelope): bool
	{
	if ( Muster::state_dir == "" || |own$notices| == 0 )
		return T;

	local path = fmt("%s/written-%s", Muster::state_dir, own$id);

	marks_due[path] = envelope;
	return file_size(path) < 0;
	}

function mark_notices_written()
	{
	for ( path, envelope in marks_due )
		if ( current_time() < marks_paused_until )
			break;
		else if ( mkdir(Muster::state_dir) && mkdir(path) )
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
		if ( envelope$run != poll$envelope$run
		    || envelope$seq <= poll$envelope$acked )
			{
			delete marks_made[path];

			if ( file_size(path) >= 0 )
				rmdir(path);
			}
	}
