##! On the manager: what lets its next run count each batch once, and log the rows
##! that this run has made and the logger has not acked.

@load ./relay

module Muster::Delivery;

const counted_keys = "Muster/counted/";
const rows_keys = "Muster/rows/";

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

hook Muster::State::saving(changes: Muster::State::Commit)
	{
	if ( Muster::state_dir != "" )
		for ( run in unsaved_runs )
			Muster::State::put(counted_keys + run, counted[run], memory);

	clear_table(unsaved_runs);
	}

hook rows_closed(rows: Rows)
	{
	local own = rows$own;

	if ( own?$id || |own$alarms| + |own$incidents| + |own$notices| == 0 )
		return;

	own$id = fmt("%.6f-%s", current_time(), Muster::Runtime::new_id());

	# No ack comes for the last rows, which would be logged again after every deploy.
	if ( Muster::State::is_kept && ! ( zeek_is_terminating() && logger_is_up() ) )
		Muster::State::put(rows_keys + own$id, own, memory);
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

hook Muster::State::restored()
	{
	for ( _, key in Muster::State::keys(counted_keys) )
		{
		local seq = Muster::State::get(key, count);

		if ( seq$valid )
			counted[key[|counted_keys| :]] = seq$v as count;
		}

	for ( _, key in Muster::State::keys(rows_keys) )
		{
		local saved = Muster::State::get(key, OwnRows);

		if ( ! saved$valid )
			{
			Muster::State::erase(key);
			next;
			}

		local own = saved$v as OwnRows;

		ledger$raised += |own$alarms|;
		ledger$pending += |own$alarms|;
		open_rows = Rows($own=own, $weight=|own$alarms| + |own$incidents
		    | + |own$notices|);
		close_rows();
		}
	}
