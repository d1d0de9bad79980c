##! Gives batches of logged requests to the code that a manager's follower feeds, and moves
##! the clock with them unless packets do.

module MusterHarness;

export {
	const batches = 0 &redef;
	const directory = "" &redef;
}

# The packets of connections, which wait while a batch is read.
const has_packets = getenv("MUSTER_HAS_PACKETS") != "";

redef exit_only_after_terminate = ! has_packets;
redef allow_network_time_forward = has_packets;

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

	if ( batch < batches )
		Input::add_event(Input::EventDescription($source=fmt("%s/%d.log", directory,
		    batch), $name="batch" + cat(batch),
		    $fields=Muster::AccessLogs::Row, $ev=row_read,
		    $config=Muster::AccessLogs::batch_format));

	if ( batch < batches && has_packets )
		suspend_processing();
	else if ( batch == batches && ! has_packets )
		terminate();
	}

function finish_batch()
	{
	# The harness counts the batches that are left.
	unlink(fmt("%s/%d.log", directory, batch));
	++batch;
	read_batch();
	}

# Only a login of ssh.log has its server's address. It is what a worker would have inferred.
function take_row(row: Muster::AccessLogs::Row)
	{
	if ( row?$login && row?$server )
		hook Muster::login_seen(Muster::Login($protocol="ssh",
		    $succeeded=row$login == "succeeded", $is_inferred=T,
		    $about=Muster::Alarm($ts=row$ts,
		    $note=Muster::Password_Guessing, $src=row$peer,
		    $dst=row$server, $p=count_to_port(row$p, tcp),
		    $evidence="handshake")));
	else
		Muster::AccessLogs::take_row(row);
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

		if ( ! has_packets )
			set_network_time(rows[next_row]$ts);

		return;
		}

	# An error in one row ends this handler, and must not end the run.
	schedule 0sec { take_rows() };

	while ( next_row < |rows| && rows[next_row]$ts <= due )
		take_row(rows[++next_row - 1]);
	}

event Input::end_of_data(name: string, source: string)
	{
	if ( name != "batch" + cat(batch) )
		return;

	Input::remove(name);
	event take_rows();

	if ( has_packets )
		continue_processing();
	}

hook Muster::Files::activated(contents: Muster::Files::Contents) &priority=-100
	{
	if ( contents$version == 1 )
		read_batch();
	}
