##! On the manager: what lets its next run count each batch once, and log the rows
##! that this run has made and the logger has not acked.

@load ./relay

module Muster::Delivery;

const counted_keys = "Muster/counted/";
const rows_keys = "Muster/rows/";

# With no store. The logger may be stopping too, and then does not get them.
const last_rows_file = "muster-last-rows.json";

# A sender or a logger may be away for this long.
const memory = 7days;

# By the sender's run: the last batch that its incidents have counted.
global counted: table[string] of count &write_expire=memory;
global unsaved_runs: set[string];

hook may_count(origin: Muster::Link::Envelope)
	{
	if ( origin$run in counted && origin$seq <= counted[origin$run] )
		break;

	counted[origin$run] = origin$seq;
	add unsaved_runs[origin$run];
	}

hook Muster::State::saving()
	{
	if ( Muster::state_dir != "" )
		for ( run in unsaved_runs )
			Muster::State::put(counted_keys + run, counted[run], memory);

	clear_table(unsaved_runs);
	}

hook rows_closed(rows: Rows)
	{
	local own = rows$own;

	if ( own?$id
	    || |own$alarms| + |own$incidents| + |own$notices| + |own$operations| == 0 )
		return;

	own$id = fmt("%.6f-%s", current_time(), Muster::Runtime::new_id());

	own$are_last = zeek_is_terminating();

	if ( Muster::State::is_kept )
		Muster::State::put(rows_keys + own$id, own, memory);
	else if ( own$are_last
	    && ! Muster::Runtime::is_logger
	    && ! Muster::Runtime::is_guest() )
		{
		local out = open_for_append(last_rows_file);

		write_file(out, to_json(own) + "\n");
		close(out);
		}
	}

event Muster::Delivery::commit_due() &group="Muster::remote"
	{
	Muster::State::commit();
	}

# At once, since a crash before the next commit repeats these rows.
hook rows_logged(rows: Rows)
	{
	if ( ! rows$own?$id )
		return;

	Muster::State::erase(rows_keys + rows$own$id);

	if ( |rows$own$notices| > 0
	    && Muster::State::is_kept
	    && ! zeek_is_terminating() )
		event Muster::Delivery::commit_due();
	}

function send_again(own: OwnRows)
	{
	close_rows();
	ledger$raised += |own$alarms|;
	ledger$pending += |own$alarms|;
	open_rows = Rows($own=own, $weight=|own$alarms| + |own$incidents
	    | + |own$notices| + |own$operations|);
	close_rows();
	}

hook Muster::State::restored()
	{
	for ( run, seq in Muster::State::get_all(counted_keys, count) )
		if ( run !in counted )
			counted[run] = seq as count;

	for ( _, saved in Muster::State::get_all(rows_keys, OwnRows) )
		send_again(saved as OwnRows);
	}

event Muster::Delivery::last_rows_read(description: Input::EventDescription,
    tpe: Input::Event, text: string)
	{
	local saved = from_json(text, OwnRows);

	if ( saved$valid )
		send_again(saved$v as OwnRows);
	}

event Input::end_of_data(name: string, source: string)
	{
	if ( name != last_rows_file )
		return;

	Input::remove(name);
	unlink(last_rows_file);
	}

event zeek_init()
	{
	if ( file_size(last_rows_file) > 0 && ! Muster::Runtime::is_guest() )
		Input::add_event(Input::EventDescription($source=last_rows_file,
		    $name=last_rows_file, $reader=Input::READER_RAW,
		    $fields=Line, $want_record=F, $ev=last_rows_read));
	}
