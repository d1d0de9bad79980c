##! On workers and proxies: batches alarms for the manager, and keeps them until
##! they are logged. A full backlog folds alarms into counts, and then sheds them.

module Muster;

function transmit_alarms(topic: string, envelope: Envelope, batch: any)
	{
	Cluster::publish(topic, Muster::alarm_batch, envelope, batch as Batch);
	}

global to_manager = open_outbox(Outbox($link="alarms", $peer=manager_node,
    $transmit=transmit_alarms));

# The rows of the open batch, and their counts for the manager.
global open_rows: Alarms;
global open_counts: table[addr, addr, port, string, bool] of Fold;

global backlog = 0;
global folds: table[Notice::Type, addr] of Fold;
global folds_posted = 0;

function backlog_has_room(): bool
	{
	return backlog < max_backlog;
	}

function add_to_batch(fold: Fold)
	{
	if ( ! open_batch?$folds )
		open_batch$folds = vector();

	open_batch$folds += fold;
	}

function count_row(alarm: Alarm)
	{
	if ( [alarm$src, alarm$dst, alarm$p, alarm$rule, alarm?$status] in
	    open_counts )
		{
		local fold = open_counts[alarm$src, alarm$dst, alarm$p, alarm$rule,
		    alarm?$status];

		++fold$alarms;
		fold$last = max_time(fold$last, alarm$ts);
		return;
		}

	local first = Fold($sample=alarm, $alarms=1, $last=alarm$ts);

	open_counts[alarm$src, alarm$dst, alarm$p, alarm$rule, alarm?$status] = first;
	add_to_batch(first);
	}

function post_open_batch()
	{
	if ( open_batch$weight == 0 )
		return;

	if ( |open_rows| > 0 )
		{
		open_batch$packed = to_json(open_rows);
		open_batch$alarms = |open_rows|;
		open_rows = vector();
		clear_table(open_counts);
		}

	open_batch$alarms_through = ledger$delivered + ledger$pending;
	open_batch$folded_through = folds_posted;
	post(to_manager, open_batch);
	open_batch = Batch();
	}

function batch_grew(weight: count)
	{
	backlog += weight;
	open_batch$weight += weight;

	if ( open_batch$weight >= batch_size )
		post_open_batch();
	}

function fold_alarm(alarm: Alarm)
	{
	local key = source_key(alarm$src);

	if ( [alarm$note, key] !in folds )
		{
		if ( |folds| >= max_folds )
			{
			++ledger$shed;
			return;
			}

		folds[alarm$note, key] = Fold($sample=alarm, $alarms=0, $last=alarm$ts);
		}

	local fold = folds[alarm$note, key];

	++ledger$folded;
	++fold$alarms;
	fold$last = max_time(fold$last, alarm$ts);
	}

function raise_alarm(alarm: Alarm)
	{
	++ledger$raised;

	if ( backlog >= max_backlog )
		{
		fold_alarm(alarm);
		return;
		}

	++ledger$pending;
	open_rows += packable(alarm);
	count_row(alarm);
	batch_grew(1);
	}

function post_folds()
	{
	for ( _, fold in folds )
		{
		add_to_batch(fold);
		folds_posted += fold$alarms;
		batch_grew(1);
		}

	clear_table(folds);
	}

hook batch_safe(outbox: Outbox, batch: any)
	{
	if ( outbox$link != "alarms" )
		return;

	local safe = batch as Batch;

	backlog -= safe$weight;
	ledger$pending -= safe$alarms;
	ledger$delivered += safe$alarms;

	# Here rather than on the tick, by which new alarms would have taken the room.
	if ( |folds| > 0 && backlog_has_room() )
		post_folds();
	}

hook batch_resent(outbox: Outbox, batch: any)
	{
	if ( outbox$link == "alarms" )
		ledger$resent += ( batch as Batch )$alarms;
	}

hook posting()
	{
	if ( ! is_backed_up(to_manager) )
		post_open_batch();
	}

hook reporting(report: Report)
	{
	report$unsettled += open_batch$weight + |folds|;
	}

hook each_second()
	{
	Cluster::publish(Cluster::manager_topic, Muster::node_report,
	    current_report());
	}

event zeek_done() &priority=-10
	{
	post_folds();
	post_open_batch();

	# Ahead of the last batches, so that the manager knows what to expect.
	local report = current_report();

	report$parting = T;
	Cluster::publish(Cluster::manager_topic, Muster::node_report, report);
	}
