##! Gives batches of logged requests to the code that a manager's follower feeds, and moves
##! the clock with them.

module MusterHarness;

export {
	const batches = 0 &redef;
	const directory = "" &redef;
}

redef exit_only_after_terminate = T;
redef allow_network_time_forward = F;

global rows: vector of Muster::AccessLogs::Row;
global next_row = 0;
global batch = 0;

event MusterHarness::row_read(description: Input::EventDescription,
    tpe: Input::Event, row: Muster::AccessLogs::Row)
	{
	rows += row;
	}

function read_batch()
	{
	rows = vector();
	next_row = 0;

	if ( batch == batches )
		terminate();
	else
		Input::add_event(Input::EventDescription($source=fmt("%s/%d.log", directory,
		    batch), $name="batch" + cat(batch),
		    $fields=Muster::AccessLogs::Row, $ev=row_read,
		    $config=Muster::AccessLogs::batch_format));
	}

function finish_batch()
	{
	# The harness counts the batches that are left.
	unlink(fmt("%s/%d.log", directory, batch));
	++batch;
	read_batch();
	}

# Timers run only between events, so this gives way whenever a tick is due.
event MusterHarness::take_rows()
	{
	if ( next_row == |rows| )
		{
		finish_batch();
		return;
		}

	local due = network_time() + Muster::Runtime::tick_interval;

	if ( rows[next_row]$ts > due )
		{
		schedule rows[next_row]$ts { take_rows() };
		set_network_time(rows[next_row]$ts);
		return;
		}

	# An error in one row ends this handler, and must not end the run.
	schedule 0sec { take_rows() };

	while ( next_row < |rows| && rows[next_row]$ts <= due )
		Muster::AccessLogs::take_row(rows[++next_row - 1]);
	}

event Input::end_of_data(name: string, source: string)
	{
	if ( name != "batch" + cat(batch) )
		return;

	Input::remove(name);
	event take_rows();
	}

hook Muster::Files::activated(contents: Muster::Files::Contents) &priority=-100
	{
	if ( contents$version == 1 )
		read_batch();
	}
